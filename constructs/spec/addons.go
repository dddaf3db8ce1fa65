package spec

import (
	"cmp"
	"maps"
	"os"
	"slices"
)

func readAddons(ps *Problems, written map[string]Addon) map[string]Addon {
	addons := maps.Clone(written)
	for _, name := range slices.Sorted(maps.Keys(addons)) {
		addon := addons[name]
		if addon.Chart != nil {
			chart := *addon.Chart
			chart.Namespace = cmp.Or(chart.Namespace, name)
			addon.Chart = &chart
		}
		if addon.File != "" {
			text, err := os.ReadFile(addon.File)
			if err != nil {
				ps.Errorf("addons."+name+".file", "%v", err)
			}
			addon.Manifest, addon.File = string(text), ""
		}
		addons[name] = addon
	}
	return addons
}
