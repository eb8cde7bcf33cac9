package hs2

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// keywords are those of Spark's grammar. Drivers ask for them as they connect, so the answer must
// not wait for an engine.
//
//go:embed keywords.txt
var keywords string

// maxNameLength is the limit that HiveServer2 reports for names.
const maxNameLength = 128

// getInfo fails on a dead session, since it is how JDBC's isValid tests a connection.
func (c *conn) getInfo(_ context.Context, request *tcli.GetInfoReq) *tcli.GetInfoResp {
	var value *tcli.InfoValue
	cl, err := c.session(request.SessionHandle)
	if err == nil {
		err = cl.Err()
	}
	if err == nil {
		value, err = cl.info(request.InfoType)
	}
	if err != nil {
		value = &tcli.InfoValue{StringValue: new("")} // required even in an error
	}
	return &tcli.GetInfoResp{Status: statusOf(err), InfoValue: value}
}

func (cl *client) info(kind tcli.InfoType) (*tcli.InfoValue, error) {
	var text string
	switch kind {
	case tcli.InfoType_SERVER_NAME, tcli.InfoType_DBMS_NAME:
		text = "Spark SQL"
	case tcli.InfoType_DBMS_VER:
		text = cl.SparkVersion()
	case tcli.InfoType_USER_NAME:
		text = cl.User()
	case tcli.InfoType_ODBC_KEYWORDS:
		text = strings.Join(strings.Fields(keywords), ",")
	case tcli.InfoType_SEARCH_PATTERN_ESCAPE:
		text = `\`
	case tcli.InfoType_IDENTIFIER_QUOTE_CHAR:
		text = "`"
	case tcli.InfoType_MAX_CATALOG_NAME_LEN, tcli.InfoType_MAX_SCHEMA_NAME_LEN, tcli.InfoType_MAX_TABLE_NAME_LEN, tcli.InfoType_MAX_COLUMN_NAME_LEN:
		return &tcli.InfoValue{LenValue: new(int64(maxNameLength))}, nil
	case tcli.InfoType_MAX_STATEMENT_LEN:
		return &tcli.InfoValue{LenValue: new(int64(maxStatement))}, nil
	default:
		return nil, &result.Error{SQLState: "HY096", Message: fmt.Sprintf("GetInfo has no answer for type %d", kind)}
	}
	return &tcli.InfoValue{StringValue: &text}, nil
}
