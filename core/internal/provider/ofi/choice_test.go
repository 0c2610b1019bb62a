//go:build ofi && cgo

package ofi

import "testing"

func TestEFAsDirectFabricIsPassedOver(t *testing.T) {
	must(t, asGuest(func() error {
		found, free := ask("shm", false)
		defer free()
		fabric := *found[0].info.fabric_attr
		info := *found[0].info
		info.fabric_attr, fabric.prov_name = &fabric, cText("efa")
		for name, want := range map[string]bool{"efa": true, "efa-direct": false} {
			if fabric.name = cText(name); (candidate{&info}).servesAs("efa") != want {
				t.Errorf("the fabric %s is not judged %v", name, want)
			}
		}
		return nil
	}))
}
