package lab

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cdk3s/cdk3s/lab/internal/site"
)

// tokens gives the server's and the agent's, as the first controller has them.
func (c *cluster) tokens() []string {
	c.t.Helper()
	return strings.Fields(c.on("controller", "cd /var/lib/rancher/k3s/server && cut -d: -f4 token agent-token"))
}

// admitted asks a controller what a joining server and a joining agent ask first.
func (c *cluster) admitted(address string, tokens []string) (answers []bool) {
	c.t.Helper()
	for i, login := range [][2]string{{"server", "server-bootstrap"}, {"node", "config"}} {
		request, err := http.NewRequest(http.MethodGet, "https://"+address+":6443/v1-k3s/"+login[1], nil)
		c.Check(err)
		request.SetBasicAuth(login[0], tokens[i])
		response, err := c.apiClient().Do(request)
		c.Check(err)
		answers = append(answers, response.StatusCode == http.StatusOK)
		c.Check(response.Body.Close())
	}
	return answers
}

func (c *cluster) expectOnlyNewTokens(old []string, addresses ...string) {
	c.t.Helper()
	c.expect("the state has the controller's token", c.output("token") == c.tokens()[0], true)
	for _, address := range addresses {
		c.expect("the old tokens and the new on "+address,
			slices.Concat(c.admitted(address, old), c.admitted(address, c.tokens())), "[false false true true]")
	}
}

// killAt kills a command with all its programs once it has said the text.
func (c *cluster) killAt(text string, args ...string) string {
	c.t.Helper()
	command := c.Start(c.call(args...)...)
	command.WaitFor(text)
	return c.kill(command).Output
}

func testRotateTokens(c *cluster) {
	old, since, probe := c.tokens(), time.Now(), c.startProbe()
	c.expectText(c.cdk3sFails("rotate", "tokens"), "add --yes")

	c.step("a second rotation waits for the first")
	c.killAt("Saved the snapshot before-rotating-tokens", "rotate", "tokens", "--yes")
	second := c.killAt("take-turn: waiting for", "rotate", "encryption-key", "--yes")
	c.expect("it went ahead", strings.Contains(second, "Saved the snapshot"), false)
	c.endTurns()

	c.step("it is killed when only some controllers have the new token, and the last one reboots")
	stop := watchArguments()
	printed := c.killAt("k3s-controller2: rekey: taking the new tokens", "rotate", "tokens", "--yes")
	arguments := stop()
	c.Check(c.Proxmox.Reboot("k3s-controller3"))
	c.Eventually(time.Minute, c.succeeds("controller3", "journalctl -u k3s | grep -q 'encrypted with different token'"))
	c.expectText(c.cdk3sFails("rotate", "encryption-key", "--yes"), "first run: cdk3s rotate tokens")

	c.step("a plain apply does no harm, and the command finishes")
	c.applyAgain()
	c.endTurns()
	printed += c.cdk3s("rotate", "tokens", "--yes")
	c.expectText(printed, "Saved the snapshot before-rotating-tokens", "this finishes that one",
		"Saved the snapshot after-rotating-tokens")
	c.expectOnlyNewTokens(old, "192.0.2.11", "192.0.2.12", "192.0.2.13")
	secrets := map[string]string{"the server token": c.tokens()[0], "the agent token": c.tokens()[1]}
	c.expectNoSecret("the output",
		printed+c.Read("cdktf.out/stacks/k3s/cdk3s.log")+c.Must(c.command("plan", "-destroy")...).Output, secrets)
	c.expectNoSecret("a process's arguments", arguments, secrets)
	c.expectText(c.fails("plan", "-replace=terraform_data.k3s_rotation"),
		"would lose any tokens that a rotation has made")
	c.expectEmptyPlan()

	c.step("a rebuilt controller and a new worker join")
	c.edit("workers: {app: {count: 2}}")
	c.apply(c.replace("controller3"))
	probe.finish()
	c.expect("the most controllers down", c.mostDown(since, "controller", "controller2"), 1)
	c.expectWhole(fiveNodes...)
}

var keyName = regexp.MustCompile(`aescbckey[^"]*`)

func testRotateKey(c *cluster) {
	keys := func(node string) []string {
		return keyName.FindAllString(c.on(node, "cat /var/lib/rancher/k3s/server/cred/encryption-config.json"), -1)
	}
	old, since, probe := keys("controller"), time.Now(), c.startProbe()

	c.step("it is killed between two restarts, and while Secrets are rewritten")
	c.killAt("k3s-controller2: reload-keys: restarting k3s", "rotate", "encryption-key", "--yes")
	c.expectText(strings.Join(c.status().Warnings, " "), "cdk3s rotate encryption-key")
	c.apply()
	c.endTurns()
	c.killAt("encrypt: reencrypt", "rotate", "encryption-key", "--yes")
	c.endTurns()

	c.step("every controller ends with only the new key, and reads every Secret")
	c.expectText(c.cdk3s("rotate", "encryption-key", "--yes"), "this finishes that one",
		"after-rotating-encryption-key")
	probe.finish()
	c.expect("the most controllers down", c.mostDown(since, threeControllers...), 1)
	now := keys("controller")
	c.expect("there is one key, and it is new", len(now) == 1 && now[0] != old[0], true)
	for i, node := range threeControllers {
		c.expect("the keys of "+node, keys(node), now)
		c.kubectl("--server", fmt.Sprintf("https://192.0.2.1%d:6443", i+1), "get", "secrets", "--all-namespaces")
	}
	c.expect("it still seems unfinished", strings.Contains(strings.Join(c.status().Warnings, " "), "rotation"), false)
	c.expectWhole(fiveNodes...)
}

// endTurns spares the wait until the turn of a killed command has run out.
func (c *cluster) endTurns() {
	c.kubectl("delete", "configmaps", "--namespace=kube-system", "--selector=cdk3s.io/queue")
}

var encryptionInDocs = regexp.MustCompile(`(?s)export TF_ENCRYPTION='(.*?)'\n`)

// testEncryptedState runs on OpenTofu, with the settings that the docs give.
func testEncryptedState(c *cluster) {
	settings := encryptionInDocs.FindStringSubmatch(c.Read(site.Repo() + "/docs/security.md"))[1]
	c.Site, c.tool = c.WithEnv("TF_ENCRYPTION="+settings), "tofu"
	c.useBucket()
	c.synth()
	c.deploy()
	old := c.tokens()

	c.step("the state is private and encrypted through a rotation")
	snapshot := regexp.MustCompile(`before-rotating-tokens\S+`).FindString(c.cdk3s("rotate", "tokens", "--yes"))
	for _, file := range []string{c.stateFile(), c.stateFile() + ".backup"} {
		info, err := os.Stat(c.Path(file))
		c.Check(err)
		c.expect("the mode of "+file, info.Mode().Perm(), "-rw-------")
		c.expectText(c.Read(file), "encrypted_data")
		c.expectNoSecret(file, c.Read(file), map[string]string{"the old token": old[0], "the new token": c.tokens()[0]})
	}

	c.step("with the VM gone, the snapshot from before is restored from the bucket, and gets the new tokens")
	c.Check(c.Proxmox.Delete("k3s-controller"))
	c.expectText(c.cdk3s("snapshot", "restore", "--yes", snapshot), "replacing the snapshot's tokens")
	c.on("controller", "systemctl restart k3s")
	c.expectOnlyNewTokens(old, "192.0.2.11")
	c.expectWhole("controller")
}
