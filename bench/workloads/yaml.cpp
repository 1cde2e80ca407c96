// Writes, parses and walks YAML documents with yaml-cpp, a C++ library of many files.
#include <yaml-cpp/yaml.h>

#include <cstdio>
#include <cstdlib>
#include <string>

static std::string write_services(int count) {
  YAML::Emitter out;
  out << YAML::BeginSeq;
  for (int number = 0; number < count; ++number) {
    out << YAML::BeginMap << "name" << "service-" + std::to_string(number) << "replicas"
        << number % 7 << "note" << "listens on two ports: one is public" << "ports" << YAML::Flow
        << YAML::BeginSeq << 80 << 8000 + number << YAML::EndSeq << YAML::EndMap;
  }
  out << YAML::EndSeq;
  return out.c_str();
}

static long sum_up(const YAML::Node& services) {
  long sum = 0;
  for (const YAML::Node& service : services)
    sum += service["replicas"].as<long>() + service["ports"][1].as<long>();
  return sum;
}

int main(int argc, char** argv) {
  long sum = 0;
  for (int round = argc > 1 ? std::atoi(argv[1]) : 1; round > 0; --round) {
    const YAML::Node services = YAML::Load(write_services(1000));
    sum += sum_up(services) + static_cast<long>(YAML::Dump(services).size());
  }
  std::printf("%ld\n", sum);
}
