package provider

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// privateState is what Terraform keeps for the provider and never shows. Its values must be JSON.
type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func remember(ctx context.Context, private privateState, key, text string, diags *diag.Diagnostics) {
	value, _ := json.Marshal(text) // any string can be
	diags.Append(private.SetKey(ctx, key, value)...)
}

// recall returns "" for a key that was never set.
func recall(ctx context.Context, private privateState, key string, diags *diag.Diagnostics) (text string) {
	value, problems := private.GetKey(ctx, key)
	diags.Append(problems...)
	_ = json.Unmarshal(value, &text)
	return text
}
