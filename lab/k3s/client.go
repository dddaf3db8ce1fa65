package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// requestTimeout is short enough for a kubelet to fail over before it counts as dead.
const requestTimeout = 5 * time.Second

// client speaks JSON to kube-apiserver, etcd's gateway or another stand-in.
type client struct {
	base           string
	http           *http.Client
	user, password string
	bearer         string
}

// object is a JSON body that is only ever written.
type object = map[string]any

type statusError struct {
	code    int
	Message string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%d %s: %s", e.code, http.StatusText(e.code), e.Message)
}

func hasStatus(err error, code int) bool {
	var status *statusError
	return errors.As(err, &status) && status.code == code
}

func ignoreStatus(err error, code int) error {
	if hasStatus(err, code) {
		return nil
	}
	return err
}

// newClient obeys the proxy variables, as k3s does, so a wrong NO_PROXY shows.
func newClient(base string, config *tls.Config) client {
	transport := &http.Transport{
		TLSClientConfig: config, Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 8, DisableCompression: true,
	}
	return client{base: base, http: &http.Client{Transport: transport, Timeout: requestTimeout}}
}

func (c client) withTimeout(timeout time.Duration) client {
	c.http = &http.Client{Transport: c.http.Transport, Timeout: timeout}
	return c
}

func (c client) get(ctx context.Context, path string, out any) error {
	return c.call(ctx, http.MethodGet, path, "", nil, out)
}

func (c client) post(ctx context.Context, path string, in, out any) error {
	return c.call(ctx, http.MethodPost, path, "application/json", in, out)
}

func (c client) patch(ctx context.Context, path string, in object) error {
	return c.call(ctx, http.MethodPatch, path, "application/merge-patch+json", in, nil)
}

// merge is a patch that keeps other writers' conditions and finalizers.
func (c client) merge(ctx context.Context, path string, in object) error {
	return c.call(ctx, http.MethodPatch, path, "application/strategic-merge-patch+json", in, nil)
}

func (c client) patchStatus(ctx context.Context, path string, status object) error {
	return c.merge(ctx, path+"/status", object{"status": status})
}

func (c client) apply(ctx context.Context, path string, in object) error {
	const query = "?fieldManager=deploy&force=true&fieldValidation=Strict"
	return c.call(ctx, http.MethodPatch, path+query, "application/apply-patch+yaml", in, nil)
}

func (c client) remove(ctx context.Context, path string) error {
	return ignoreStatus(c.call(ctx, http.MethodDelete, path, "", nil, nil), http.StatusNotFound)
}

// call decodes the answer into out, unless out is nil or asks for the raw bytes.
func (c client) call(ctx context.Context, method, path, contentType string, in, out any) error {
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	request, err := c.newRequest(ctx, method, path, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	answer, err := c.send(request)
	if err != nil || out == nil {
		return err
	}
	if raw, ok := out.(*[]byte); ok {
		*raw = answer
		return nil
	}
	return json.Unmarshal(answer, out)
}

func (c client) newRequest(ctx context.Context, method, path string, body io.Reader) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	if c.user != "" {
		request.SetBasicAuth(c.user, c.password)
	}
	if c.bearer != "" {
		request.Header.Set("Authorization", "Bearer "+c.bearer)
	}
	return request, nil
}

func (c client) send(request *http.Request) ([]byte, error) {
	response, err := c.http.Do(request)
	if err != nil {
		// The other connections lead to the same, perhaps dead, server.
		c.http.CloseIdleConnections()
		if failure := new(net.OpError); errors.As(err, &failure) {
			// Without the local port, one outage is one line in the log.
			return nil, fmt.Errorf("%s: %w", request.URL, failure.Err)
		}
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return answer, err
	}
	status := &statusError{code: response.StatusCode}
	if json.Unmarshal(answer, status) != nil {
		status.Message = strings.TrimSpace(string(answer))
	}
	return nil, status
}

func list[T any](ctx context.Context, api client, path string) ([]T, error) {
	var page struct{ Items []T }
	err := api.get(ctx, path, &page)
	return page.Items, err
}
