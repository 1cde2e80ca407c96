// A Python extension module. Python itself needs no change.
//
//   callcap cc -O2 -g -shared -fPIC $(python3-config --includes) primes.c -o primes.so
//   callcap record -- python3 -c 'import primes; print(primes.count(2000000))' && callcap report
#include <Python.h>

static int is_prime(long number) {
  for (long divisor = 2; divisor * divisor <= number; divisor++) {
    if (number % divisor == 0) return 0;
  }
  return 1;
}

static PyObject* count(PyObject* module, PyObject* argument) {
  (void)module;
  const long limit = PyLong_AsLong(argument);
  if (PyErr_Occurred()) return NULL;
  long found = 0;
  for (long number = 2; number < limit; number++) found += is_prime(number);
  return PyLong_FromLong(found);
}

static PyMethodDef methods[] = {{"count", count, METH_O, "Counts the primes below a limit."}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "primes", .m_methods = methods};

PyMODINIT_FUNC PyInit_primes(void) {  // NOLINT(readability-identifier-naming)
  return PyModule_Create(&definition);
}
