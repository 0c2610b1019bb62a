package core

import (
	"sync"

	"pmr/core/internal/direct"
	"pmr/core/internal/fault"
)

// objects maps the live handles of every kind to what they name.
var objects = struct {
	sync.RWMutex
	byHandle map[Handle]any
}{byHandle: map[Handle]any{}}

// named is embedded by all that has a handle.
type named struct{ handle Handle }

// Handle returns the object's name for the program.
func (n *named) Handle() Handle { return n.handle }

func (n *named) register(kind direct.Kind, record *direct.Record, object any) (err error) {
	objects.Lock()
	defer objects.Unlock()
	if n.handle, err = direct.NewHandle(kind, record); err == nil {
		objects.byHandle[n.handle] = object
	}
	return err
}

// unregister retires the handle. Of callers that race to free an object, only one gets true.
func (n *named) unregister() bool {
	objects.Lock()
	defer objects.Unlock()
	if objects.byHandle[n.handle] == nil {
		return false
	}
	delete(objects.byHandle, n.handle)
	n.handle.Retire()
	return true
}

// Object is something that a handle can name.
type Object interface {
	*Comm | *Connection | *Window | *Exchange
	noun() string
}

func (*Comm) noun() string       { return "communicator" }
func (*Connection) noun() string { return "connection" }
func (*Window) noun() string     { return "window" }
func (*Exchange) noun() string   { return "exchange" }

// Find returns what a handle names.
func Find[T Object](handle Handle) (T, error) {
	objects.RLock()
	found, ok := objects.byHandle[handle].(T)
	objects.RUnlock()
	switch {
	case ok:
		return found, nil
	case handle == 0:
		return nil, fault.New(fault.Handle, "the %s is null; create it first", found.noun())
	}
	return nil, errFreed(found)
}

func errFreed[T Object](object T) error {
	return fault.New(fault.Handle, "the %s was freed, by itself or with what held it, or never was one", object.noun())
}

// unlessFreed drops the error of freeing what another thread has just freed.
func unlessFreed(err error) error {
	if fault.Of(err) == fault.Handle {
		return nil
	}
	return err
}

// all returns the live objects of one kind that pass a test.
func all[T Object](chosen func(T) bool) []T {
	objects.RLock()
	defer objects.RUnlock()
	var found []T
	for _, object := range objects.byHandle {
		if candidate, ok := object.(T); ok && chosen(candidate) {
			found = append(found, candidate)
		}
	}
	return found
}
