// Command terraform-provider-kitsune is the plugin that Terraform and OpenTofu start.
package main

import (
	"context"
	"flag"
	"log"

	tfprovider "github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/kitsune-sql/terraform-provider-kitsune/provider"
)

// version is set by the linker.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "wait for Terraform to attach, as a debugger needs")
	flag.Parse()
	err := providerserver.Serve(context.Background(), func() tfprovider.Provider { return provider.New(version) },
		providerserver.ServeOpts{Address: provider.Address, Debug: *debug})
	if err != nil {
		log.Fatal(err)
	}
}
