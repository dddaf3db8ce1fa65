package adopt

import (
	"bytes"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/cdk3s/cdk3s/stacks"
)

// comments are by the path of the key that they stand above.
var comments = map[string]string{
	".name":              "Written by cdk3s adopt. The name cannot change after the first apply.",
	".k3s.version":       "The release that runs now. Upgrade in a later apply.",
	".ssh.publicKeys":    "Terraform logs in with the SSH agent, unless you add privateKeyFile.",
	".controllers.nodes": "Terraform changes nothing about a VM that has adoptedFrom.",
	".adopted":           "The cluster keeps its own token and CAs.",
	".proxmox":           "Where and from what new VMs are made.",
}

// render writes a description with a blank line between its sections.
func render(description stacks.Description) ([]byte, error) {
	var root yaml.Node
	if err := root.Encode(description); err != nil {
		return nil, err
	}
	style(&root, "")
	var sections [][]byte
	for entry := range slices.Chunk(root.Content, 2) {
		var section bytes.Buffer
		encoder := yaml.NewEncoder(&section)
		encoder.SetIndent(2)
		if err := encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: entry}); err != nil {
			return nil, err
		}
		sections = append(sections, section.Bytes())
	}
	return bytes.Join(sections, []byte("\n")), nil
}

// style adds the comments, and puts each short list and each node on one line.
func style(mapping *yaml.Node, path string) {
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], entry[1]
		key.HeadComment = comments[path+"."+key.Value]
		switch {
		case value.Kind == yaml.SequenceNode && key.Value != "publicKeys":
			value.Style = yaml.FlowStyle
		case value.Kind == yaml.MappingNode && key.Value == "nodes" && path != ".workers":
			for node := range slices.Chunk(value.Content, 2) {
				node[1].Style = yaml.FlowStyle
			}
		case value.Kind == yaml.MappingNode:
			style(value, path+"."+key.Value)
		}
	}
}
