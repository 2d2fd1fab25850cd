"""Proxies in front of an application server, which the caller must run too."""

from support.servers import from_conda
from support.servers.applications import Application


class Caddy(Application):
    def __init__(self, upstream: Application):
        super().__init__(upstream.folder)
        config = self.folder / "Caddyfile"
        config.write_text(
            f"{{\n\tadmin off\n}}\n:{self.port} {{\n\tbind 127.0.0.1\n"
            f"\treverse_proxy 127.0.0.1:{upstream.port}\n}}\n"
        )
        homes = [f"XDG_{kind}_HOME={self.folder}" for kind in ("CONFIG", "DATA")]
        self.command = ["env", *homes, "caddy", "run", "--config", config]


class Traefik(Application):
    def __init__(self, upstream: Application):
        super().__init__(upstream.folder)
        config = self.folder / "routes.toml"
        config.write_text(f"""
            [http.routers.all]
            rule = "PathPrefix(`/`)"
            service = "upstream"
            [[http.services.upstream.loadBalancer.servers]]
            url = "http://127.0.0.1:{upstream.port}"
        """)
        self.command = [
            from_conda("traefik=3.7.1", "traefik"),
            f"--entryPoints.web.address=127.0.0.1:{self.port}",
            f"--providers.file.filename={config}",
            "--global.checkNewVersion=false",
            "--global.sendAnonymousUsage=false",
        ]
