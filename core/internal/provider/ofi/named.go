package ofi

import (
	"pmr/core/internal/fault"
	"pmr/core/internal/settings"
)

// blameName makes any failure of a provider that PMR_OFI_PROVIDER names a wrong setting, so that the
// job does not go on over tcp. A cluster that names one allows no other network anyway.
func blameName(s settings.Settings, err error) error {
	if err == nil || s.OFIProvider == "" || isClusterSet(s) {
		return err
	}
	return fault.New(fault.Setting, "%v", err)
}

func isClusterSet(s settings.Settings) bool { return s.Cluster != "" && s.Cluster != "auto" }
