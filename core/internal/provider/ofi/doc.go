// Package ofi is the network over libfabric, which it loads when it is first wanted.
// One reliable-datagram endpoint serves the whole process. A wire's bytes travel as messages that
// carry the wire's random token, and large payloads are fetched by RMA where that is offered.
package ofi
