package binding

// HclAttributes returns the construct's arguments for its SynthesizeHclAttributes method.
func (p Path) HclAttributes() *map[string]any {
	return p.Attributes()
}
