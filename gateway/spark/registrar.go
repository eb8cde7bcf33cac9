package spark

import (
	"context"
	"crypto/tls"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
)

// maxRegistration is far above any real one.
const maxRegistration = 16 << 10

// NewRegistrar returns the server that starting engines call. The engine's id comes from its
// certificate. An error from register makes the engine exit.
func NewRegistrar(config *tls.Config, register func(engineID string, r Registration) error) *grpc.Server {
	handle := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		var r Registration
		if err := decode(&r); err != nil {
			return nil, err
		}
		caller, _ := peer.FromContext(ctx)
		info, _ := caller.AuthInfo.(credentials.TLSInfo)
		id, err := keyring.EngineID(info.State)
		if err != nil {
			return nil, err
		}
		return struct{}{}, register(id, r)
	}
	server := grpc.NewServer(grpc.Creds(credentials.NewTLS(config)), grpc.ForceServerCodecV2(codec{}), grpc.MaxRecvMsgSize(maxRegistration))
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "kitsune.Gateway",
		Methods:     []grpc.MethodDesc{{MethodName: "Register", Handler: handle}},
	}, nil)
	return server
}
