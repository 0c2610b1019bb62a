/* The type Status. Its fields become objects only when they are asked for. */
#include "native.h"

typedef struct {
  PyObject_HEAD
  pmr_status status;
} Status;

static PyTypeObject *status_type;

PyObject *new_status(const pmr_status *status) {
  Status *self = PyObject_New(Status, status_type);
  if (self) self->status = *status;
  return (PyObject *)self;
}

static void dealloc_status(PyObject *self) {
  PyObject_Free(self);
  Py_DECREF(status_type);
}

static PyObject *get_source(Status *self, void *Py_UNUSED(closure)) {
  return self->status.source < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(self->status.source);
}

static PyObject *get_tag(Status *self, void *Py_UNUSED(closure)) { return PyLong_FromLong(self->status.tag); }

static PyObject *get_nbytes(Status *self, void *Py_UNUSED(closure)) {
  return PyLong_FromSize_t(self->status.bytes);
}

static PyObject *get_element_id(Status *self, void *Py_UNUSED(closure)) {
  return PyLong_FromUnsignedLong(self->status.element_id);
}

static PyObject *get_dtype(Status *self, void *Py_UNUSED(closure)) {
  if (has_dtype(self->status.type)) return (PyObject *)dtype_of(self->status.type);
  return call_python("pmr._element_ids", "known_dtype", "(I)", self->status.element_id);
}

static PyObject *show_status(Status *self) {
  PyObject *source = get_source(self, NULL), *dtype = source ? get_dtype(self, NULL) : NULL;
  PyObject *text = dtype ? PyUnicode_FromFormat("pmr.Status(source=%S, tag=%d, nbytes=%zu, dtype=%S)", source,
                                                self->status.tag, self->status.bytes, dtype)
                         : NULL;
  Py_XDECREF(dtype);
  Py_XDECREF(source);
  return text;
}

static PyGetSetDef properties[] = {
    {"source", (getter)get_source, NULL, "The rank that sent the message. For a send, its destination.",
     NULL},
    {"tag", (getter)get_tag, NULL, "The message's tag.", NULL},
    {"nbytes", (getter)get_nbytes, NULL, "The message's length in bytes.", NULL},
    {"dtype", (getter)get_dtype, NULL,
     "The dtype of its elements. None for plain bytes, for an object, and for a dtype other than\n"
     "bool and the numbers that this rank has not yet used with pmr.",
     NULL},
    {"_element_id", (getter)get_element_id, NULL, "What tells dtypes of one size apart, and marks objects.",
     NULL},
    {0},
};

int status_setup(PyObject *module) {
  static PyType_Slot slots[] = {
      {Py_tp_doc, "What a receive, a probe or a request tells about a message."},
      {Py_tp_dealloc, dealloc_status},
      {Py_tp_repr, show_status},
      {Py_tp_getset, properties},
      {0},
  };
  static PyType_Spec spec = {.name = "pmr.Status",
                             .basicsize = sizeof(Status),
                             .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             .slots = slots};
  status_type = (PyTypeObject *)PyType_FromSpec(&spec);
  return status_type ? PyModule_AddType(module, status_type) : -1;
}
