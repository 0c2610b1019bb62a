/* The module pmr._native: its functions, and the order in which its parts are set up. */
#define IMPORTS_NUMPY
#include "native.h"

static PyMethodDef functions[] = {
    {"init", job_init, METH_NOARGS,
     "init($module, /)\n--\n\n"
     "Join the job, wait for its other ranks, and return the communicator of them all.\n\n"
     "A second call returns the same object. Started without a launcher, a program is a\n"
     "job of one rank."},
    {"finalize", job_finalize, METH_NOARGS,
     "finalize($module, /)\n--\n\n"
     "Deliver what was posted, and close every handle.\n\n"
     "It is not collective, and runs by itself at exit. Arrays stay valid, and a later\n"
     "init() works."},
    {"set_profiling", job_set_profiling, METH_O,
     "set_profiling($module, on, /)\n--\n\n"
     "Turn the profiler on or off, for all threads of this rank. It starts on.\n\n"
     "This may come before init(), and does nothing in a job that is not profiled."},
    {"wait_any", METHOD(wait_any), WITH_KEYWORDS,
     "wait_any($module, /, requests)\n--\n\n"
     "Wait until one of the requests ends, and return its index and its Status.\n\n"
     "Those that have ended before are passed over, so a loop can pass the same list each\n"
     "time; with none left it raises ValueError. If the request has failed, its exception is\n"
     "raised, with the attribute index."},
    {"leave_at_exit", job_leave_at_exit, METH_O,
     "leave_at_exit($module, dies, /)\n--\n\n"
     "Finalize, if Python joined a job in this very process. A rank that dies leaves all open."},
    {"load_bridge", load_bridge, METH_O,
     "load_bridge($module, path, /)\n--\n\n"
     "Load pmr._bridge ahead of its import, and keep the process's signal handlers and limits."},
    {"allocate", allocate, METH_O,
     "allocate($module, nbytes, /)\n--\n\n"
     "Return zeroed pmr_alloc memory as an array of bytes, which frees it in the end."},
    {"unwrap_tensor", unwrap_tensor, METH_VARARGS,
     "unwrap_tensor($module, obj, what, /)\n--\n\n"
     "Return an ndarray on a tensor's memory, and any other object as it is."},
    {"dump", dump, METH_O,
     "dump($module, obj, /)\n--\n\n"
     "Return the pickle, and the large buffers that pickle.loads needs beside it."},
    {"find_mpi", find_mpi, METH_VARARGS,
     "find_mpi($module, module_file, byte, world, comm_self, /)\n--\n\n"
     "Find the MPI functions that a loaded module calls. The others are handles of that MPI."},
    {"comm_from_mpi", comm_from_mpi, METH_VARARGS,
     "comm_from_mpi($module, duplicate, rank, size, thread_level, /)\n--\n\n"
     "Make a communicator that takes the handle of an MPI communicator over, after find_mpi."},
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "pmr._native",
    .m_doc = "The binding of pmr.h. Use it through the package pmr.",
    .m_size = -1, /* the library has one job for each process */
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void) {
  /* NumPy would turn the Ctrl-C that ends a hold for a debugger into an ImportError. */
  if (PyErr_CheckSignals() < 0 || PyArray_ImportNumPyAPI() < 0) return NULL;
  PyObject *module = PyModule_Create(&definition);
  if (!module) return NULL;
  sites_setup();
  if (errors_setup() < 0 || operation_setup() < 0 || comm_setup(module) < 0 || connection_setup(module) < 0 ||
      window_setup(module) < 0 || exchange_setup(module) < 0 || status_setup(module) < 0 ||
      request_setup(module) < 0 || pickles_setup() < 0 || object_messages_setup() < 0 || gil_setup() < 0 ||
      heap_setup(module) < 0 || PyModule_AddStringConstant(module, "version", pmr_version()) < 0) {
    Py_CLEAR(module);
  }
  return module;
}
