package gkefleet

import (
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// evaluator has Terraform's language, and those of its functions that we use.
type evaluator struct {
	functions map[string]function.Function
	locals    map[string]cty.Value
	err       error
}

func newEvaluator() *evaluator {
	e := &evaluator{locals: map[string]cty.Value{}}
	own := func(result cty.Type, call func(args []cty.Value) (cty.Value, error)) function.Function {
		return function.New(&function.Spec{
			VarParam: &function.Parameter{Type: cty.DynamicPseudoType}, Type: function.StaticReturnType(result),
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) { return call(args) },
		})
	}
	e.functions = map[string]function.Function{
		"format": stdlib.FormatFunc, "join": stdlib.JoinFunc, "jsonencode": stdlib.JSONEncodeFunc, "parseint": stdlib.ParseIntFunc,
		"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "split": stdlib.SplitFunc, "substr": stdlib.SubstrFunc,
		"replace": own(cty.String, func(args []cty.Value) (cty.Value, error) {
			if old := args[1].AsString(); len(old) > 1 && old[0] == '/' {
				return stdlib.RegexReplace(args[0], cty.StringVal(old[1:len(old)-1]), args[2])
			}
			return stdlib.Replace(args[0], args[1], args[2])
		}),
		"index": own(cty.Number, func(args []cty.Value) (cty.Value, error) {
			for i, element := range args[0].AsValueSlice() {
				if element.RawEquals(args[1]) {
					return cty.NumberIntVal(int64(i)), nil
				}
			}
			return cty.NilVal, fmt.Errorf("no %#v in the list", args[1])
		}),
		"templatestring": own(cty.String, func(args []cty.Value) (cty.Value, error) { return e.render(args[0].AsString(), args[1].AsValueMap()) }),
	}
	return e
}

func (e *evaluator) render(template string, variables map[string]cty.Value) (cty.Value, error) {
	parsed, problems := hclsyntax.ParseTemplate([]byte(template), "", hcl.InitialPos)
	if problems.HasErrors() {
		return cty.NilVal, problems
	}
	value, problems := parsed.Value(&hcl.EvalContext{Variables: variables, Functions: e.functions})
	if problems.HasErrors() {
		return cty.NilVal, problems
	}
	return value, nil
}

func (e *evaluator) local(name, template string) string {
	if e.err == nil {
		e.locals[name], e.err = e.render(template, map[string]cty.Value{"local": cty.ObjectVal(e.locals)})
	}
	return "local." + name
}

func evaluate(build func(localFunc) string) (string, error) {
	e := newEvaluator()
	if e.local("result", "${"+build(e.local)+"}"); e.err != nil {
		return "", e.err
	}
	return e.locals["result"].AsString(), nil
}

func binary(data []byte) string {
	var bits strings.Builder
	for _, b := range data {
		fmt.Fprintf(&bits, "%08b", b)
	}
	return bits.String()
}

func TestSHA256AgreesWithGo(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	// The lengths are those around which the padding takes another block.
	for _, length := range []int{0, 3, 55, 56, 64, 119, 120} {
		message := make([]byte, length)
		_, _ = random.Read(message)
		got, err := evaluate(func(local localFunc) string { return sha256Bits(local, `"`+binary(message)+`"`, 8*length) })
		if want := sha256.Sum256(message); err != nil || got != binary(want[:]) {
			t.Errorf("%x: got %s and %v, want %x", message, got, err, want)
		}
	}
}

func keySetOf(t *testing.T, key *rsa.PublicKey) (got, want string, err error) {
	t.Helper()
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		t.Fatal(err)
	}
	got, err = evaluate(func(local localFunc) string {
		return jwks(local, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})))
	})
	kid, encode := sha256.Sum256(der), base64.RawURLEncoding.EncodeToString
	return got, fmt.Sprintf(`{"keys":[{"alg":"RS256","e":"AQAB","kid":%q,"kty":"RSA","n":%q,"use":"sig"}]}`, encode(kid[:]), encode(key.N.Bytes())), err
}

func TestKeySetIsTheAPIServers(t *testing.T) {
	random := rand.NewChaCha8([32]byte{2})
	// The modulus's last two bits share a base64 digit with what follows it.
	for _, last := range []byte{0x01, 0xff, 0xfd, 0x03} {
		modulus := make([]byte, 256)
		_, _ = random.Read(modulus)
		modulus[0], modulus[255] = modulus[0]|0x80, last
		if got, want, err := keySetOf(t, &rsa.PublicKey{N: new(big.Int).SetBytes(modulus), E: 65537}); err != nil || got != want {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
	}
}

func TestKeyOfAnotherSizeGivesNoKeySet(t *testing.T) {
	if got, _, err := keySetOf(t, &rsa.PublicKey{N: new(big.Int).Lsh(big.NewInt(1), 3071), E: 65537}); err == nil {
		t.Errorf("got %s, want an error", got)
	}
}
