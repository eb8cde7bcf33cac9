// Command terraform-provider-kitsune is the plugin that Terraform and OpenTofu start.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"

	tfprovider "github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/release"
	"github.com/kitsune-sql/terraform-provider-kitsune/provider"
)

func main() {
	debug := flag.Bool("debug", false, "wait for Terraform to attach, as a debugger needs")
	version := flag.Bool("version", false, "print the version")
	flag.Parse()
	if *version {
		fmt.Println("terraform-provider-kitsune", release.Describe())
		return
	}
	// By default the framework traces every attribute, and Terraform parses each line to drop it.
	// That is over a third of the provider's work in a large plan.
	if cmp.Or(os.Getenv("TF_LOG"), os.Getenv("TF_LOG_PROVIDER"), os.Getenv("TF_LOG_SDK")) == "" {
		_ = os.Setenv("TF_LOG_SDK", "error") // without it the provider is only slower
	}
	err := providerserver.Serve(context.Background(), func() tfprovider.Provider { return provider.New(release.Version()) },
		providerserver.ServeOpts{Address: provider.Address, Debug: *debug})
	if err != nil {
		log.Fatal(err)
	}
}
