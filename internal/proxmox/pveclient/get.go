package pveclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Get reads a path. The reply, or each item if it is a list, must have the
// required keys: a decoder would make zeros of what is missing, and a check
// would take those for facts.
func Get[T any](ctx context.Context, c *Client, path string, required ...string) (T, error) {
	var reply T
	var data json.RawMessage
	err := c.api.Get(ctx, path, &data)
	if err == nil {
		err = checkWhole(data, required)
	}
	if err == nil {
		err = json.Unmarshal(data, &reply)
	}
	if err != nil {
		var none T
		return none, fmt.Errorf("GET %s: %w", path, err)
	}
	return reply, nil
}

func checkWhole(data json.RawMessage, required []string) error {
	// The library leaves data as it was for a null.
	if len(data) == 0 {
		return errors.New("the answer is empty")
	}
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		items = []json.RawMessage{data}
	}
	for _, item := range items {
		var fields map[string]*json.RawMessage
		// What is no object has no keys.
		_ = json.Unmarshal(item, &fields)
		for _, key := range required {
			if fields[key] == nil {
				return fmt.Errorf("the answer lacks %q", key)
			}
		}
	}
	return nil
}
