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
	Ranks   []int // for PeerFailed, the ranks that failed
}

func (e *Error) Error() string { return e.Message }

// New formats an error.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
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
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{Code: inner.Code, Message: err.Error(), Ranks: inner.Ranks}
	}
	return &Error{Code: System, Message: err.Error()}
}
