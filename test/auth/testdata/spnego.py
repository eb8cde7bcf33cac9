"""Logs in by SPNEGO with MIT's library, as curl and browsers do, and verifies the server's answer.

Usage: spnego.py PORT CA_FILE
"""

import ssl
import sys
from http.client import HTTPSConnection

import kerberos


def main(port: str, ca_file: str) -> None:
    _, context = kerberos.authGSSClientInit(
        "HTTP@localhost", gssflags=kerberos.GSS_C_MUTUAL_FLAG, mech_oid=kerberos.GSS_MECH_OID_SPNEGO
    )
    kerberos.authGSSClientStep(context, "")
    connection = HTTPSConnection("localhost", int(port), context=ssl.create_default_context(cafile=ca_file))
    token = kerberos.authGSSClientResponse(context)
    connection.request("POST", "/cliservice", headers={"Authorization": f"Negotiate {token}"})
    answer = connection.getresponse().headers["WWW-Authenticate"].removeprefix("Negotiate ")
    if kerberos.authGSSClientStep(context, answer) == kerberos.AUTH_GSS_COMPLETE:
        print(kerberos.authGSSClientUserName(context))


if __name__ == "__main__":
    main(*sys.argv[1:])
