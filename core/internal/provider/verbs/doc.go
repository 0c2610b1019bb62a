// Package verbs is the network for InfiniBand and RoCE. It calls rdma-core's libibverbs, which it
// loads when first wanted, and is built only with the tag "verbs".
package verbs
