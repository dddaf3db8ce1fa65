package proxmox

import (
	"fmt"
	"strings"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/hashicorp/terraform-cdk-go/cdktf"

	"github.com/cdk3s/cdk3s/constructs/machine"
	"github.com/cdk3s/cdk3s/generated/bpg/downloadfile"
	"github.com/cdk3s/cdk3s/internal/tf"
	"github.com/cdk3s/cdk3s/internal/tf/tfarg"
)

// downloadTimeoutSeconds lets a slow line fetch a cloud image.
const downloadTimeoutSeconds = 3600

// downloads has each host fetch the image, if there is one, and returns a
// reference to each host's file.
func (b bpg) downloads(scope constructs.Construct, order machine.Order, provider cdktf.TerraformProvider) map[string]*string {
	image := b.config.Image
	if image == nil {
		return nil
	}
	checksum := image.SHA256
	if !tf.HasToken(checksum) {
		checksum = strings.ToLower(checksum)
	}
	// Proxmox takes the format from the file's name, and refuses .img.
	format := "qcow2"
	if address, _, _ := strings.Cut(image.URL, "?"); strings.HasSuffix(address, ".raw") {
		format = "raw"
	}
	files := map[string]*string{}
	for _, host := range usedHosts(order.Nodes) {
		name := order.Prefix + "image_" + host
		downloadfile.NewDownloadFile(scope, new("image-"+host), &downloadfile.DownloadFileConfig{
			Provider:    provider,
			DependsOn:   tfarg.DependsOn(order.After),
			NodeName:    tfarg.Text(host),
			DatastoreId: tfarg.Text(image.Storage),
			ContentType: new("import"),
			Url:         tfarg.Text(image.URL),
			// Hosts and clusters may share the storage.
			FileName:          tfarg.Text(fmt.Sprintf("cdk3s-%s%s-%s.%s", order.Prefix, order.Cluster.Name, host, format)),
			Checksum:          tfarg.Text(checksum),
			ChecksumAlgorithm: new("sha256"),
			// Otherwise every plan asks the server, and a new build replaces the file.
			Overwrite:     new(false),
			UploadTimeout: tfarg.Number(downloadTimeoutSeconds),
		}).OverrideLogicalId(&name)
		files[host] = tfarg.String(tf.Exprf("%s.id", tf.Address("proxmox_download_file."+name)))
	}
	return files
}
