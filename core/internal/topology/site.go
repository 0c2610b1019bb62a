// Package topology reads the file that says which switch each port is on, and chooses by it.
package topology

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"sync"
)

// Site is one process's place in the network. The zero value knows of no switches.
type Site struct {
	Host     string            // its name, for messages
	Number   int               // its host's number in the file
	Lane     int               // its number among the ranks of its host
	Switches map[string]string // by port: an interface such as "eth0", or an RDMA port such as "mlx5_0:1"
}

// End is what Choose must know of one end of a link. It travels in an offer, as JSON: at most
// 100 bytes, and 21 more for each port if the file names any of them.
type End struct {
	Host     string   `json:"h,omitempty"`
	Number   int      `json:"n,omitempty"`
	Lane     int      `json:"l,omitempty"`
	Ports    int      `json:"p"`
	Switches []string `json:"s,omitempty"` // by port; "" where the file names none
	Tag      string   `json:"t,omitempty"` // orders the ends on hosts that share a name
}

const (
	maxHostInEnd   = 32
	maxSwitchInEnd = 18 // a GUID in hexadecimal fits
	digestLength   = 6
)

var processTag = sync.OnceValue(rand.Text)

// End describes the ports that a provider offers, best first. Choose returns indexes into them.
// A name may repeat, as for an interface with several addresses.
func (s Site) End(ports []string) End {
	end := End{
		Host: abbreviate(s.Host, maxHostInEnd), Number: s.Number, Lane: s.Lane, Ports: len(ports),
		Tag: digest(processTag() + strings.Join(ports, " ")),
	}
	for i, port := range ports {
		if name := s.SwitchOf(port); name != "" {
			if end.Switches == nil {
				end.Switches = make([]string, len(ports))
			}
			end.Switches[i] = abbreviate(name, maxSwitchInEnd)
		}
	}
	return end
}

// SwitchOf returns the switch that a port is on, or "".
func (s Site) SwitchOf(port string) string {
	for listed, name := range s.Switches {
		if portKey(listed) == portKey(port) {
			return name
		}
	}
	return ""
}

// portKey is the same for every spelling of a port. A bare device is its port 1.
func portKey(port string) string {
	return strings.TrimSuffix(strings.ToLower(strings.Replace(port, "/", ":", 1)), ":1")
}

// abbreviate keeps distinct names distinct within a limit on their length in JSON.
func abbreviate(name string, limit int) string {
	plain := strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) {
			return '?'
		}
		return r
	}, name)
	if plain == name && len(name) <= limit {
		return name
	}
	return plain[:min(len(plain), limit-digestLength-1)] + "~" + digest(name)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:digestLength]
}
