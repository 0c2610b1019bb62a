// Package fault holds the errors that reach users. The codes are those of pmr.h.
package fault

import (
	"errors"
	"fmt"
)

// Code is a kind of failure.
type Code int32

// The codes; pmr.h explains each.
const (
	None Code = iota
	Argument
	Type
	Handle
	State
	Truncated
	Mismatch
	Timeout
	Interrupted
	PeerFailed
	Revoked
	Setting
	Launch
	Forked
	System
	Callback
)

// Error is a failure with its cause and remedy.
type Error struct {
	Code    Code
	Message string
	Ranks   []int // that failed, or that were awaited at a timeout or an interrupt
	Pending bool  // as LeftPending says; From sets it
}

func (e *Error) Error() string { return e.Message }

// New formats an error.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// IfAlone ends a complaint that a communicator of that size has too few ranks.
func IfAlone(size int) string {
	if size > 1 {
		return ""
	}
	return "; there is one rank, as in a program that was started without `pmr run -n N`"
}

// Of returns err's code: None for nil, and System for an error from elsewhere.
func Of(err error) Code {
	if err == nil {
		return None
	}
	return From(err).Code
}

// From returns a non-nil err as an Error, keeping any text that was wrapped around one.
func From(err error) *Error {
	_, pending := errors.AsType[leftPending](err)
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: inner.Code, Message: err.Error(), Ranks: inner.Ranks, Pending: pending}
	}
	return &Error{Code: System, Message: err.Error(), Pending: pending}
}

// LeftPending marks the failure of a wait or a test whose buffers are still the library's. It
// passes nil on, and the failure of a handle, which says nothing of the buffers.
func LeftPending(err error) error {
	if err == nil || Of(err) == Handle {
		return err
	}
	return leftPending{err}
}

type leftPending struct{ error }

func (p leftPending) Unwrap() error { return p.error }
