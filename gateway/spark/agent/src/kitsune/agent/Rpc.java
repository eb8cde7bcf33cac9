package kitsune.agent;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.TimeUnit;
import org.apache.spark.SparkConf;
import org.apache.spark.internal.config.package$;
import org.sparkproject.connect.grpc.CallOptions;
import org.sparkproject.connect.grpc.Drainable;
import org.sparkproject.connect.grpc.KnownLength;
import org.sparkproject.connect.grpc.ManagedChannel;
import org.sparkproject.connect.grpc.MethodDescriptor;
import org.sparkproject.connect.grpc.Server;
import org.sparkproject.connect.grpc.ServerServiceDefinition;
import org.sparkproject.connect.grpc.TlsChannelCredentials;
import org.sparkproject.connect.grpc.TlsServerCredentials;
import org.sparkproject.connect.grpc.netty.NettyChannelBuilder;
import org.sparkproject.connect.grpc.netty.NettyServerBuilder;
import org.sparkproject.connect.grpc.stub.ClientCalls;

/** gRPC under mutual TLS, on the copy of gRPC that Spark Connect ships. Messages are raw bytes. */
final class Rpc {
  private static final int MAX_REQUEST_BYTES = 128 << 20;
  private static final long REGISTER_SECONDS = 30;

  private Rpc() {}

  static MethodDescriptor<byte[], byte[]> method(String name, MethodDescriptor.MethodType type) {
    Bytes bytes = new Bytes();
    return MethodDescriptor.newBuilder(bytes, bytes).setFullMethodName(name).setType(type).build();
  }

  /** On a cluster it listens where Spark's own RPC does. */
  static Server listen(Protocol.Bootstrap boot, ServerServiceDefinition service) {
    try {
      InetAddress host =
          boot.loopback()
              ? InetAddress.getLoopbackAddress()
              : InetAddress.getByName(new SparkConf().get(package$.MODULE$.DRIVER_BIND_ADDRESS()));
      return NettyServerBuilder.forAddress(
              new InetSocketAddress(host, 0),
              TlsServerCredentials.newBuilder()
                  .keyManager(pem(boot.certificate()), pem(boot.key()))
                  .trustManager(pem(boot.gatewayAuthority()))
                  .clientAuth(TlsServerCredentials.ClientAuth.REQUIRE)
                  .build())
          .maxInboundMessageSize(MAX_REQUEST_BYTES)
          .keepAliveTime(1, TimeUnit.MINUTES)
          .addService(service)
          .build()
          .start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static void register(Protocol.Bootstrap boot, Protocol.Registration registration)
      throws IOException {
    ManagedChannel channel =
        NettyChannelBuilder.forTarget(
                "dns:///" + boot.gatewayAddress(),
                TlsChannelCredentials.newBuilder()
                    .keyManager(pem(boot.certificate()), pem(boot.key()))
                    .trustManager(pem(boot.gatewayAuthority()))
                    .build())
            .overrideAuthority(boot.gatewayName())
            .build();
    try {
      ClientCalls.blockingUnaryCall(
          channel,
          method("kitsune.Gateway/Register", MethodDescriptor.MethodType.UNARY),
          CallOptions.DEFAULT.withDeadlineAfter(REGISTER_SECONDS, TimeUnit.SECONDS),
          Protocol.write(registration));
    } catch (RuntimeException e) {
      throw new IOException(
          "cannot register with the gateway at " + boot.gatewayAddress() + ": " + e.getMessage());
    } finally {
      channel.shutdownNow();
    }
  }

  private static InputStream pem(String text) {
    return new ByteArrayInputStream(text.getBytes(StandardCharsets.US_ASCII));
  }

  private static final class Bytes implements MethodDescriptor.Marshaller<byte[]> {
    @Override
    public InputStream stream(byte[] message) {
      return new Whole(message);
    }

    @Override
    public byte[] parse(InputStream message) {
      try {
        return message.readAllBytes();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  /** Lets gRPC take a message in one copy. */
  private static final class Whole extends ByteArrayInputStream implements KnownLength, Drainable {
    Whole(byte[] message) {
      super(message);
    }

    @Override
    public int drainTo(OutputStream target) throws IOException {
      return (int) transferTo(target);
    }
  }
}
