package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// ValidateConfig reports the errors that need no gateway. Warnings wait for ModifyPlan, so that they
// come with a change and not with every plan after it.
func (m *managed) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	config := req.Config.Raw
	d, err := newDraft(m.collection, config)
	if failed(&resp.Diagnostics, err, "validate", m.ref(config), config) {
		return
	}
	problems := d.malformed
	if problems == nil {
		problems = d.check(api.Resource.Validate).Errors()
	}
	for _, f := range m.collection.Secrets {
		secret, version := members(config)[f.Name], members(config)[f.Version()]
		if secret.IsKnown() && !secret.IsNull() && version.IsNull() {
			problems = append(problems, f.Unpaired(d.Ref()))
		}
	}
	report(&resp.Diagnostics, config, problems)
}

// ModifyPlan changes no meaning. It says what the change will do, and what the gateway will refuse.
func (m *managed) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	plan, state, diags := req.Plan.Raw, req.State.Raw, &resp.Diagnostics
	ctx, cancel := context.WithTimeout(ctx, otherTimeout)
	defer cancel()
	if !state.IsNull() && m.ref(state) != m.ref(plan) {
		m.consult(diags, m.ref(state), func() error { return m.planRemoval(ctx, m.ref(state), diags) })
	}
	if plan.IsNull() {
		return
	}
	plan = keepSpelling(plan, state, m.collection.Fields)
	resp.Plan.Raw = plan
	report(diags, plan, m.missingSecrets(plan, req.Config.Raw, state))
	if plan.Equal(state) {
		return
	}
	d, err := newDraft(m.collection, plan)
	if failed(diags, err, "plan", m.ref(plan), plan) {
		return
	}
	report(diags, plan, slices.Concat(d.check(api.Resource.Validate).Warnings(), d.check(api.PlainSecrets)))
	if d.knows(nameAttribute) {
		m.consult(diags, d.Ref(), func() error {
			if err := m.preview(ctx, d, diags); err != nil {
				return err
			}
			return m.planBesideOthers(ctx, d, state, diags)
		})
	}
}

// missingSecrets finds a version without its secret. That is an error if the secret has to be sent.
func (m *managed) missingSecrets(plan, config, state tftypes.Value) (problems api.Problems) {
	for _, f := range m.collection.Secrets {
		if version := members(plan)[f.Version()]; version.IsNull() || !version.IsKnown() || !members(config)[f.Name].IsNull() {
			continue
		}
		p := f.Unpaired(m.ref(plan))
		if !rotates(f, plan, state) {
			p.Warning, p.Message = true, "the gateway keeps the "+f.Name+" that it has for as long as this is set; remove this to clear it"
		}
		problems = append(problems, p)
	}
	return problems
}

// consult runs checks that need the gateway. One that cannot be reached may be built by this very
// apply, so that draws a single warning and is not tried again.
func (m *managed) consult(diags *diag.Diagnostics, ref api.Ref, checks func() error) {
	if m.gateway == nil || m.gateway.outlook.unreachable.Load() {
		return
	}
	err := checks()
	if e, answered := errors.AsType[*api.Error](err); err == nil || answered && e.Code != api.CodeUnavailable {
		failed(diags, err, "plan", ref, tftypes.Value{})
	} else if !m.gateway.outlook.unreachable.Swap(true) {
		diags.AddWarning("This plan was not checked against the gateway", err.Error())
	}
}

func (m *managed) preview(ctx context.Context, d draft, diags *diag.Diagnostics) error {
	var (
		worst api.Preview
		errs  []error
	)
	problems := d.check(func(r api.Resource) api.Problems {
		p, err := m.remote().Preview(ctx, r)
		if errs = append(errs, err); p.ReplacedEngines > worst.ReplacedEngines {
			worst = p
		}
		return p.Problems.Errors()
	})
	report(diags, d.value, problems)
	if worst.ReplacedEngines > 0 {
		verb := "replaces"
		if d.guessed != nil {
			verb = "may replace"
		}
		diags.AddWarning(
			fmt.Sprintf("This change %s %s of %s", verb, describeEngines(worst.ReplacedEngines, worst.AffectedSessions), d.Ref()),
			"New sessions get engines with the new settings. The old engines serve their sessions until those close or drain_timeout passes.")
	}
	return errors.Join(errs...)
}

func (m *managed) planRemoval(ctx context.Context, ref api.Ref, diags *diag.Diagnostics) error {
	m.gateway.outlook.expect(ref, nil)
	if ref.Kind != api.KindEnginePool {
		return nil
	}
	engines, err := m.gateway.Engines(ctx, api.EngineFilter{Pool: ref.Name})
	sessions := 0
	for _, e := range engines {
		sessions += e.Sessions
	}
	if len(engines) > 0 {
		diags.AddWarning(fmt.Sprintf("This change retires %s of %s", describeEngines(len(engines), sessions), ref),
			"The pool goes away, so its engines stop once their running statements finish.")
	}
	return err
}

func describeEngines(engines, sessions int) string {
	return count(engines, "running engine") + " (" + count(sessions, "open session") + ")"
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
