# The Service and the nginx configuration that the Deployments beside this file share.
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: http}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web}
data:
  nginx.conf: |
    daemon off;
    error_log stderr notice;
    pid /tmp/nginx.pid;
    events {}

    http {
      access_log off;
      client_body_temp_path /tmp/body;
      fastcgi_temp_path /tmp/fastcgi;
      proxy_temp_path /tmp/proxy;
      scgi_temp_path /tmp/scgi;
      uwsgi_temp_path /tmp/uwsgi;

      server {
        listen 8080;
        root /usr/share/nginx/html;

        # When nginx stops, it closes idle keep-alive connections, and a request that is just
        # being sent on one fails. So while ebbtide's --mark-file exists, each request makes a
        # detour that adds "Connection: close" to its answer, and the client moves on by itself.
        if (-f /tmp/draining) {
          rewrite ^ /.closing$uri last;
        }
        location ^~ /.closing/ {
          internal;
          keepalive_timeout 0;
          rewrite ^/\.closing(.*) $1 last;
        }

        location /downloads/ {
          limit_rate 16k;
        }
      }
    }
