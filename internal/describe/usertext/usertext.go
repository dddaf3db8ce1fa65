// Package usertext reads users' files, and quotes their values in messages.
package usertext

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/cdk3s/cdk3s/internal/tf"
)

const longestQuote = 80

var (
	// The last form is the start of an OpenSSH key's base64 body.
	privateKey  = regexp.MustCompile(`PRIVATE KEY|PuTTY-User-Key-File|b3BlbnNzaC1rZXktdjE`)
	credentials = regexp.MustCompile(`(?s)(://|^[^/@\s:]+:(?://)?).*@`)
	numberToken = regexp.MustCompile(`-1\.\d{10,16}e\+289`)
)

// HasPrivateKey reports whether text holds a private key.
func HasPrivateKey(text string) bool { return privateKey.MatchString(text) }

// HasSecret reports whether text holds a private key, or a URL with a password.
func HasSecret(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil {
		return HasPrivateKey(text)
	}
	_, hasPassword := parsed.User.Password()
	return hasPassword || HasPrivateKey(text)
}

// LooksLikeToken reports whether CDKTF would take some of text for one of its
// tokens, and put a reference in its place.
func LooksLikeToken(text string) bool {
	return tf.HasToken(text) || strings.Contains(text, "e+289") && numberToken.MatchString(text)
}

// Quote gives a value for a message: on one line, short, and without a private
// key or a URL's password.
func Quote(value string) string {
	if HasPrivateKey(value) {
		return "a private key (not shown)"
	}
	value = credentials.ReplaceAllString(value, "${1}***@")
	if runes := []rune(value); len(runes) > longestQuote {
		value = string(runes[:longestQuote]) + "..."
	}
	return strconv.Quote(value)
}

// ReadFile reads a file of at most limitMiB. Its errors leave out the file's
// name.
func ReadFile(name string, limitMiB int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limitMiB<<20+1))
	if err != nil {
		return nil, withoutPath(err)
	}
	if int64(len(data)) > limitMiB<<20 {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", limitMiB)
	}
	return data, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
