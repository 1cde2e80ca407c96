#pragma once

#include <string>
#include <vector>

#include "tools/model/functions.h"

namespace callcap {

// All are printable.
struct FunctionNames {
  std::string brief;      // As short as it can be while no other function has it.
  std::string qualified;  // Without parameters, so overloads share it.
  std::string full;       // With parameters, and with the file if it takes that to be unique.
};

// With nothing that would tell it from other functions: no template arguments, no namespace.
std::string plainest_name(const Function& function);

// Qualified. All instances of a template have the same.
std::string name_without_template_arguments(const Function& function);

// Of a function without hooks, such as "std::thread::join".
std::string name_of_symbol(const std::string& symbol);

std::vector<FunctionNames> name_functions(const FunctionTable& functions);

// The qualified name of each, with what tells it apart where two of the `used` ones share that.
std::vector<std::string> distinct_qualified_names(const FunctionTable& functions,
                                                  const std::vector<FunctionNames>& names,
                                                  const std::vector<bool>& used);

}  // namespace callcap
