package provider

import (
	"errors"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// draft is a resource as Terraform has it, where some values may not be known yet.
type draft struct {
	api.Resource // with the unknown values omitted

	value     tftypes.Value
	guessed   api.Resource // with stand-ins for the unknown values; nil if there are none
	unknown   [][]string
	malformed api.Problems
}

func newDraft(c *api.Collection, v tftypes.Value) (draft, error) {
	decode := func(r *reader) (api.Resource, error) {
		data, err := r.json(v)
		if err != nil {
			return nil, err
		}
		return c.Decode(data)
	}
	var r reader
	v = r.conform(v, strictType(v.Type(), c.Type), nil)
	resource, err := decode(&r)
	d := draft{Resource: resource, value: v, unknown: r.unknown, malformed: r.problems}
	if err == nil && len(d.unknown) > 0 {
		d.guessed, err = decode(&reader{guess: true})
	}
	return d, err
}

func (d draft) knows(attribute string) bool {
	return !slices.ContainsFunc(d.unknown, func(at []string) bool { return len(at) == 0 || at[0] == attribute })
}

// check runs a check that needs known values, and keeps the findings that the unknown ones cannot
// change: those on a value that is known and set, which hold whether the unknown ones are omitted or
// stood in for. The rest come out when Terraform asks again with the values known.
func (d draft) check(check func(api.Resource) api.Problems) api.Problems {
	found := check(d.Resource)
	if d.guessed == nil {
		return found
	}
	guessed := check(d.guessed)
	return slices.DeleteFunc(found, func(p api.Problem) bool {
		v := locate(d.value, p.Path)
		return v.IsNull() || !v.IsFullyKnown() ||
			!slices.ContainsFunc(guessed, func(g api.Problem) bool { return g.Message == p.Message && slices.Equal(g.Path, p.Path) })
	})
}

// locate follows the steps of a problem into v as far as v goes.
func locate(v tftypes.Value, steps []string) tftypes.Value {
	for _, step := range steps {
		var list []tftypes.Value
		if i, err := strconv.Atoi(step); err == nil && v.As(&list) == nil && i >= 0 && i < len(list) {
			v = list[i]
		} else if member, ok := members(v)[step]; ok {
			v = member
		} else {
			break
		}
	}
	return v
}

// blame is the top-level attribute that has a problem, or its element. Given a deeper path,
// Terraform 1.11 and OpenTofu point at the whole resource instead.
func blame(v tftypes.Value, steps []string) path.Path {
	if len(steps) == 0 {
		return path.Empty()
	}
	at := path.Root(steps[0])
	if len(steps) == 1 {
		return at
	}
	switch locate(v, steps[:1]).Type().(type) {
	case tftypes.Map:
		return at.AtMapKey(steps[1])
	case tftypes.List:
		i, _ := strconv.Atoi(steps[1])
		return at.AtListIndex(i)
	}
	return at
}

// report puts each problem on its attribute in v. Terraform folds warnings that have one summary
// into the first, so a warning's summary names its resource and attribute.
func report(diags *diag.Diagnostics, v tftypes.Value, problems api.Problems) {
	for _, p := range problems {
		at := blame(v, p.Path)
		if p.Warning {
			diags.AddAttributeWarning(at, "Check "+p.Attribute()+" of "+p.Resource.String(), p.Message)
		} else {
			diags.AddAttributeError(at, "Invalid "+p.Attribute(), p.Message)
		}
	}
}

// failed adds err, if there is one, to diags. What the gateway blames on attributes of ref goes on
// those attributes in v.
func failed(diags *diag.Diagnostics, err error, verb string, ref api.Ref, v tftypes.Value) bool {
	if err == nil {
		return false
	}
	if e, ok := errors.AsType[*api.Error](err); ok && len(e.Problems) > 0 && len(e.Problems.Of(ref)) == len(e.Problems) && !v.IsNull() {
		report(diags, v, e.Problems)
	} else {
		diags.AddError("Cannot "+verb+" "+ref.String(), err.Error())
	}
	return true
}
