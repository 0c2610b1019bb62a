// Package direct holds the data path's state and its steps, written so that C can call them
// without entering the Go runtime. The ordinary entry runs the same steps on the same state.
//
// A function marked nosplit may run on a thread that Go does not know. It touches only memory
// outside the Go heap and never allocates, panics or blocks: no interfaces, closures, checked
// indexing or recursion. A test disassembles the shipped library to hold this.
package direct
