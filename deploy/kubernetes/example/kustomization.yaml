# A site with every option. Set the image, the host and the namespace; drop what you do not want.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: default
resources: [../base]
components:
  - ../components/autoscaler
  - ../components/ingress
  - ../components/monitoring
images:
  - name: loopserve
    newName: registry.example.com/site
    newTag: "1.0"
patches:
  - target: {kind: Ingress}
    patch: |
      - op: replace
        path: /spec/rules/0/host
        value: site.example.com
