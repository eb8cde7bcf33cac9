package tools

// The versions that the provider is tested with.
var (
	OldestTerraform = Tool{
		Name: "terraform", Want: "Terraform 1.11",
		Find: OnPath(`Terraform v1\.11\.`, "terraform", "version"), Sources: []Source{Conda("terraform=1.11.2")},
	}
	NewestTerraform = Tool{
		Name: "terraform", Want: "Terraform 1.15",
		Find: OnPath(`Terraform v1\.15\.`, "terraform", "version"), Sources: Terraform.Sources,
	}
	OpenTofu = Tool{
		Name: "opentofu", Want: "OpenTofu 1.11",
		Find: OnPath(`OpenTofu v1\.11\.`, "tofu", "version"), Sources: []Source{Conda("opentofu=1.11.5")},
	}
)
