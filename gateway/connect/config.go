package connect

import (
	"errors"
	"math"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
)

// Fields of ConfigRequest, its Operation, Set, Unset and KeyValue, and of ConfigResponse.
const (
	configOperation = 3
	operationSet    = 1
	operationUnset  = 6
	setPairs        = 1
	setSilent       = 2
	unsetKeys       = 1
	pairKey         = 1
	pairValue       = 2
	configWarnings  = 3
)

func (c *call) config() error {
	operation := c.request.get(configOperation)
	if set := operation.get(operationSet); set != nil {
		return c.set(set)
	}
	unset := operation.get(operationUnset)
	if unset == nil {
		return c.forward("Config", true)
	}
	if _, err := c.open(nil); err != nil {
		return err
	}
	var response message
	for name := range unset.each(unsetKeys) {
		if err := c.change(&response, "Unset", map[string]string{"key": string(name)}); err != nil {
			return err
		}
	}
	return c.reply(response)
}

// set takes a silent request for what it is: the options of a session builder. As a client's first
// they open the session, and so can choose its engine as a JDBC URL does. Builders send them again
// for a session that exists, and then a refusal is only a warning.
func (c *call) set(set message) error {
	var options map[string]string
	builder := set.number(setSilent) != 0
	if builder {
		options = map[string]string{}
	}
	for pair := range set.each(setPairs) {
		if pair.get(pairValue) == nil {
			return malformed("the setting %.100q has no value", pair.text(pairKey))
		}
		if builder {
			options[pair.text(pairKey)] = pair.text(pairValue)
		}
	}
	opened, err := c.open(options)
	if err != nil {
		return err
	}
	var response message
	if opened && builder {
		for _, note := range c.client.session.Notes() {
			response = response.withText(configWarnings, note)
		}
		return c.reply(response)
	}
	untouched := !c.client.used.Load()
	for pair := range set.each(setPairs) {
		name, value := pair.text(pairKey), pair.text(pairValue)
		first, had := c.client.options[name]
		repeated := builder && had && first == value
		if repeated && untouched {
			continue
		}
		err := c.change(&response, "Set", map[string]string{"key": name, "value": value})
		refusal, ok := errors.AsType[*result.Error](err)
		switch {
		case !builder || !ok || refusal.SQLState != stateForbidden:
			if err != nil {
				return err
			}
		case !repeated:
			response = response.withText(configWarnings, err.Error())
		}
	}
	return c.reply(response)
}

// change sets or unsets one key, and warns if an allowlist had that ignored.
func (c *call) change(response *message, name string, args map[string]string) error {
	o, err := c.perform(session.Statement{Call: name, Args: args})
	if err != nil {
		return err
	}
	for _, line := range o.Logs(true, math.MaxInt) {
		if strings.Contains(line, args["key"]) {
			*response = response.withText(configWarnings, line)
		}
	}
	return nil
}
