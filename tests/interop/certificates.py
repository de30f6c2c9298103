"""Certificates that a test makes for itself, with the openssl program."""

from harness import run

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", 2)


class Identity:
    """A key and its certificate: each alone, and both in one PEM file."""

    def __init__(self, stem, subject, *options):
        self.key = stem.with_suffix(".key")
        self.certificate = stem.with_suffix(".crt")
        self.both = stem.with_suffix(".pem")
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", subject, "-keyout", self.key,
            "-out", self.certificate, *options)
        self.both.write_text(self.key.read_text() + self.certificate.read_text())

    def pkcs12(self, password, *options):
        path = self.both.with_suffix(".p12")
        run("openssl", "pkcs12", "-export", "-in", self.both, "-passout", f"pass:{password}",
            "-out", path, *options)
        return path

    def encrypted_key(self, password):
        return run("openssl", "pkcs8", "-topk8", "-in", self.key, "-passout",
                   f"pass:{password}").stdout


class Authority(Identity):
    def __init__(self, folder, name):
        super().__init__(folder / name, f"/CN={name}")
        self.folder = folder

    def issue(self, name, subject=None, host="IP:127.0.0.1"):
        return Identity(self.folder / name, subject or f"/CN={name}", "-CA", self.certificate,
                        "-CAkey", self.key, "-addext", f"subjectAltName={host}",
                        "-addext", "basicConstraints=CA:FALSE")

    def settings(self, identity=None):
        """Kafka's keys, for one who trusts this authority."""
        trust = {"ssl.truststore.type": "PEM", "ssl.truststore.location": self.certificate}
        own = {"ssl.keystore.type": "PEM", "ssl.keystore.location": identity and identity.both}
        return {**trust, **(own if identity else {})}


def kcat_options(settings):
    return [word for key, value in settings.items() for word in ("-X", f"{key}={value}")]
