// Package topology reads the file that says which switch each port is on, and chooses by it.
package topology

// Site is one process's place in the network. The zero value knows of no switches.
type Site struct {
	Host     string            // its name, for messages
	Lane     int               // its number among the ranks of its host
	Switches map[string]string // by port: an interface such as "eth0", or an RDMA port such as "mlx5_0:1"
}
