package versions

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheEdgesOfEachRange(t *testing.T) {
	for version, want := range map[string]bool{
		"3.5.1": false, "4.0.5": false, "4.1.0": true, "4.2.0-amzn-1": true, "4.3.9": true, "4.4.0": false, "4.10.0": false, "5.1.0": false, "": false,
	} {
		assert.Equal(t, want, SupportsSpark(version), "Spark %s", version)
	}
	for pair, want := range map[[2]string]bool{
		{"1.8.0_392", "4.1.2"}: false, {"11.0.2", "4.3.0"}: false, {"17", "4.1.0"}: true, {"21.0.10", "4.1.4"}: true,
		{"25.0.3", "4.1.4"}: false, {"25.0.2-internal", "4.2.0"}: true, {"26-ea", "4.3.0"}: false,
	} {
		assert.Equal(t, want, SupportsJava(pair[0], pair[1]), "Java and Spark %s", pair)
	}
	for version, want := range map[string]bool{"0.15.5": false, "1.9.8": false, "1.10.3": false, "1.11.0-beta1": true, "1.20.0": true} {
		assert.Equal(t, want, SupportsTerraform(version), "Terraform %s", version)
	}
}
