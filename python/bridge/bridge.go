// Package bridge is what Python reaches through gopy, as the extension pmr._bridge: starting a job,
// and reading a report.
//
// gopy binds every exported name, leaks the string fields that Python reads, and aborts Python on a
// panic. So there are only a few functions, which take and give JSON.
package bridge

// systemText is a name as the system has it. It need not be UTF-8, so JSON has it in base64.
type systemText []byte

func (t systemText) optional() *string {
	if t == nil {
		return nil
	}
	return new(string(t))
}

func texts(list []systemText) (converted []string) {
	for _, text := range list {
		converted = append(converted, string(text))
	}
	return converted
}
