package settings

import (
	"slices"
	"strings"

	"pmr/core/internal/fault"
)

// preference is every provider between distinct ranks, the best first.
var preference = []string{"shm", "verbs", "ofi", "tcp", "mpi"}

// cluster is a value of PMR_CLUSTER. The names are those of pMR's compile-time choices.
type cluster struct {
	name          string
	providers     []string
	ofiProvider   string
	needsTopology bool
}

var clusters = []cluster{
	{name: "shm", providers: []string{"shm"}},
	{name: "mpi", providers: []string{"mpi"}},
	{name: "qpaceb", providers: []string{"verbs"}},
	{name: "idatacool", providers: []string{"shm", "verbs"}},
	{name: "qpace2", providers: []string{"verbs"}, needsTopology: true},
	{name: "qpace3", providers: []string{"shm", "ofi"}, ofiProvider: "psm2"},
}

func clusterNames() []string {
	names := make([]string, len(clusters))
	for i, c := range clusters {
		names[i] = c.name
	}
	return names
}

// chooseProviders narrows the providers by PMR_CLUSTER, and then by PMR_PROVIDER.
func (s *Settings) chooseProviders() error {
	s.Providers = slices.Clone(preference)
	if i := slices.Index(clusterNames(), s.Cluster); i >= 0 {
		if err := s.adopt(clusters[i]); err != nil {
			return err
		}
	}
	if s.Provider == auto {
		return nil
	}
	if !slices.Contains(s.Providers, s.Provider) {
		return fault.New(fault.Setting, "PMR_PROVIDER=%s contradicts %s, which allows only %s; unset one of them",
			s.Provider, s.ChosenBy, strings.Join(s.Providers, " and "))
	}
	s.Providers, s.ChosenBy = []string{s.Provider}, "PMR_PROVIDER="+s.Provider
	s.OFIAnyProvider = s.Provider == "ofi"
	return nil
}

func (s *Settings) adopt(c cluster) error {
	s.Providers, s.ChosenBy = slices.Clone(c.providers), "PMR_CLUSTER="+c.name
	if c.needsTopology && s.Topology == "" {
		return fault.New(fault.Setting, "%s needs to know which switch each port is on; "+
			"set PMR_TOPOLOGY to a file of lines such as `node01 mlx5_0:1 switch1`", s.ChosenBy)
	}
	if c.ofiProvider == "" {
		return nil
	}
	if s.OFIProvider != "" && !strings.EqualFold(s.OFIProvider, c.ofiProvider) {
		return fault.New(fault.Setting, "PMR_OFI_PROVIDER=%q contradicts %s, which uses %s; unset one of them",
			s.OFIProvider, s.ChosenBy, c.ofiProvider)
	}
	s.OFIProvider = c.ofiProvider
	return nil
}
