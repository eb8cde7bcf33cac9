package kitsune.agent;

import org.sparkproject.connect.grpc.stub.ServerCallStreamObserver;
import org.sparkproject.connect.grpc.stub.StreamObserver;

/** One Execute stream. Its first message starts a statement or resumes one; the rest steer it. */
final class ExecuteCall implements StreamObserver<byte[]> {
  private final Sessions sessions;
  private final StreamObserver<byte[]> events;
  private Operation operation;

  ExecuteCall(Sessions sessions, StreamObserver<byte[]> events) {
    this.sessions = sessions;
    this.events = events;
    ((ServerCallStreamObserver<byte[]>) events).setOnCancelHandler(this::detach);
  }

  @Override
  public void onNext(byte[] message) {
    Protocol.Control control = Protocol.read(message, Protocol.Control.class);
    if (control.statement() != null) {
      try {
        operation = sessions.execute(control.statement(), events);
      } catch (Failures.Refused refused) {
        Outlet.refuse(events, refused);
      }
    } else if (operation == null || !operation.outlet.isOn(events)) {
      return;
    } else if (control.cancel()) {
      operation.cancel();
    } else {
      if (control.answer() != null && control.answer().record() != null) {
        operation.session().record = control.answer().record();
      }
      operation.outlet.received(control.ack(), control.answer());
    }
  }

  @Override
  public void onError(Throwable cause) {
    detach();
  }

  @Override
  public void onCompleted() {}

  private void detach() {
    if (operation != null) {
      operation.outlet.detach(events);
    }
  }
}
