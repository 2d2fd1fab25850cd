# For clusters that cannot run ../policy.yaml: makes the same change to the manifests instead.
# List this folder under `components:` in your kustomization, and build with:
#
#   kustomize build --enable-alpha-plugins --enable-exec
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
transformers: [settings.yaml]
