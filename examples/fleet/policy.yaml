# Adds ebbtide to each new pod that opts in. docs/fleet.md explains the rules.
#
#   kubectl apply -f policy.yaml
#   kubectl label namespace shop ebbtide/inject=true
#
# This is for Kubernetes 1.34 and 1.35, with the MutatingAdmissionPolicy gate and the v1beta1 API
# turned on. From 1.36 neither is needed: change v1beta1 to v1 in the three apiVersion lines.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: ebbtide}
spec:
  # If an expression fails, the pod is created as it was written. There is only one mutation, so a
  # pod never gets a part of the change.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}

  matchConditions:
    # A Job's pods, and others that run to completion, have another restart policy.
    - name: runs-until-stopped
      expression: object.spec.restartPolicy == 'Always'
    # ebbtide would see the whole node's connections or processes.
    - name: has-its-own-namespaces
      expression: "!object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false)"
    - name: is-not-a-static-pod
      expression: "!('kubernetes.io/config.mirror' in object.metadata.?annotations.orValue({}))"
    - name: is-not-for-windows
      expression: >-
        object.spec.?os.?name.orValue('') != 'windows' &&
        object.spec.?nodeSelector[?'kubernetes.io/os'].orValue('') != 'windows' &&
        !object.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution
          .?nodeSelectorTerms.orValue([]).exists(term, term.?matchExpressions.orValue([]).exists(e,
            e.key == 'kubernetes.io/os' && e.operator == 'In' && 'windows' in e.values))
    # ebbtide refuses a --grace-period below 2s.
    - name: has-time-to-drain
      expression: object.spec.terminationGracePeriodSeconds >= 2
    - name: has-no-ebbtide-yet
      expression: >-
        !object.spec.?volumes.orValue([]).exists(volume, volume.name == 'ebbtide') &&
        !(object.spec.containers + object.spec.?initContainers.orValue([])).exists(c,
          c.name == 'install-ebbtide' ||
          c.?volumeMounts.orValue([]).exists(mount, mount.mountPath == '/.ebbtide') ||
          (c.?command.orValue([]) + c.?args.orValue([]) +
            c.?lifecycle.?preStop.?exec.?command.orValue([]))
            .join(' ').matches(r'\bebbtide\s+(run|drain)\b'))

  variables:
    # Push the image to a registry that every node can pull from, and name it here.
    - name: image
      expression: "'ebbtide:0.1.0'"

    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    # The wrapper would not start with a name that it does not know, so a typing error gives auto.
    - name: preset
      expression: >-
        variables.annotations[?'ebbtide/preset'].orValue('').trim() in [
          'caddy', 'celery', 'envoy', 'graceful', 'gunicorn', 'haproxy', 'http', 'httpd', 'mysql',
          'nginx', 'pgbouncer', 'php-fpm', 'postgres', 'puma', 'redis', 'sidekiq', 'tidb', 'tomcat',
          'traefik', 'uvicorn', 'uwsgi', 'worker'
        ] ? variables.annotations['ebbtide/preset'].trim() : 'auto'
    - name: named
      expression: variables.annotations[?'ebbtide/containers'].orValue('').findAll('[a-z0-9-]+')
    # ebbtide takes no time above a year.
    - name: grace
      expression: "[int(object.spec.terminationGracePeriodSeconds), 31536000].min()"

    # Each container's preStop hook as a line of shell. No hook is like `sleep 0`.
    - name: hooks
      expression: >-
        object.spec.containers.map(c,
          !c.?lifecycle.?preStop.hasValue() ? 'sleep 0' :
          has(c.lifecycle.preStop.sleep) ? 'sleep ' + string(c.lifecycle.preStop.sleep.seconds) :
          c.lifecycle.preStop.?exec.?command.orValue([]).join(' '))
    # The seconds that each hook sleeps, rounded up, or -1 if it does anything else.
    - name: sleeps
      expression: >-
        variables.hooks.map(hook,
          hook.matches(r'^(((/usr)?/bin/)?(ba|da|a)?sh -e?c\s+(exec )?)?((/usr)?/bin/)?sleep +' +
                       r'[0-9]{1,6}(\.[0-9]+)?[sm]? *;?\s*$')
            ? (duration(hook.find('[0-9.]+') + (hook.contains('m') ? 'm' : 's')) +
               duration('999ms')).getSeconds()
            : -1)

    # The positions of the containers that get ebbtide.
    - name: chosen
      expression: >-
        object.spec.containers.transformList(i, c,
          variables.sleeps[i] >= 0 && (size(variables.named) == 0 || c.name in variables.named), i)
    # Those that get the wrapper. s6 and systemd work only as PID 1, and the wrapper would pass an
    # unusual stop signal on without draining, so such containers get the hook.
    - name: wrapped
      expression: >-
        object.spec.containers.transformList(i, c,
          i in variables.chosen && size(c.?command.orValue([])) > 0 &&
          variables.annotations[?'ebbtide/form'].orValue('') != 'hook' &&
          !c.command[0].matches('(^|/)(init|systemd|s6-svscan)$') &&
          c.?lifecycle.?stopSignal.orValue('SIGTERM') in ['SIGTERM', 'SIGINT'], i)

    # Each container's options. Its sleep becomes --max-delay, but leaves the server the 2s that the
    # kubelet gives after any hook. A container that sets its own times might contradict that.
    - name: options
      expression: >-
        object.spec.containers.transformList(i, c,
          ['--preset=' + variables.preset, '--grace-period=%ds'.format([variables.grace])] +
          (variables.sleeps[i] > 0 && variables.grace > 2 && !c.?env.orValue([]).exists(each,
              each.name.matches('^EBBTIDE_(DELAY|MAX_DELAY|DEADLINE|EXIT_TIMEOUT)$'))
            ? ['--max-delay=%ds'.format([[variables.sleeps[i], variables.grace - 2].min()])]
            : []))

    # The installer asks for the same resources as the first chosen container. So the pod's total
    # and its QoS class stay the same, and each quota and LimitRange that admitted it still does.
    - name: installer
      expression: >-
        {
          'name': dyn('install-ebbtide'),
          'image': dyn(variables.image),
          'args': dyn(['install', '/.ebbtide']),
          'volumeMounts': dyn([{'name': 'ebbtide', 'mountPath': '/.ebbtide'}]),
          'resources': dyn(object.spec.containers[variables.chosen[0]].?resources.orValue({})
            .transformMap(kind, amounts, kind in ['requests', 'limits'],
              amounts.transformMap(name, amount,
                name in ['cpu', 'memory', 'ephemeral-storage'], amount))),
          'securityContext': dyn({
            'allowPrivilegeEscalation': dyn(false),
            'capabilities': dyn({'drop': ['ALL']}),
            'readOnlyRootFilesystem': dyn(true),
            'runAsNonRoot': dyn(object.spec.?securityContext.?runAsUser.orValue(1) != 0),
            'seccompProfile': dyn({'type': 'RuntimeDefault'})
          })
        }
    # The cluster autoscaler does not remove a node whose pods have an emptyDir on disk.
    - name: volume
      expression: >-
        {'name': dyn('ebbtide'), 'emptyDir': dyn({'medium': 'Memory', 'sizeLimit': '16Mi'})}
    - name: mount
      expression: "{'name': dyn('ebbtide'), 'mountPath': dyn('/.ebbtide'), 'readOnly': dyn(true)}"

  mutations:
    # The values are plain maps. With typed objects, such as Object.spec.volumes{...}, the API
    # server refuses the pod in spite of failurePolicy.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          size(variables.chosen) == 0 ? [] :
          [
            JSONPatch{op: 'add', path: '/spec/volumes',
              value: object.spec.?volumes.orValue([]) + [variables.volume]},
            JSONPatch{op: 'add', path: '/spec/initContainers',
              value: [variables.installer] + object.spec.?initContainers.orValue([])}
          ] +
          variables.chosen.map(i,
            JSONPatch{op: 'add', path: '/spec/containers/%d/volumeMounts'.format([i]),
              value: object.spec.containers[i].?volumeMounts.orValue([]) + [variables.mount]}) +
          variables.wrapped.map(i,
            JSONPatch{op: 'add', path: '/spec/containers/%d/command'.format([i]),
              value: ['/.ebbtide/ebbtide', 'run'] + variables.options[i] + ['--'] +
                object.spec.containers[i].command}) +
          variables.wrapped.map(i, object.spec.containers[i].?lifecycle.?preStop.hasValue(),
            JSONPatch{op: 'remove', path: '/spec/containers/%d/lifecycle/preStop'.format([i])}) +
          variables.chosen.map(i,
            !(i in variables.wrapped) && !has(object.spec.containers[i].lifecycle),
            JSONPatch{op: 'add', path: '/spec/containers/%d/lifecycle'.format([i]), value: {}}) +
          variables.chosen.map(i, !(i in variables.wrapped),
            JSONPatch{op: 'add', path: '/spec/containers/%d/lifecycle/preStop'.format([i]),
              value: {'exec': {'command': ['/.ebbtide/ebbtide', 'drain'] + variables.options[i]}}})
---
# Every pod of a labelled namespace, unless the pod opts out.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: ebbtide-namespaces}
spec:
  policyName: ebbtide
  matchResources:
    namespaceSelector:
      matchLabels: {ebbtide/inject: "true"}
    objectSelector:
      matchExpressions: [{key: ebbtide/inject, operator: NotIn, values: ["false"]}]
---
# A labelled pod in any other namespace.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: ebbtide-pods}
spec:
  policyName: ebbtide
  matchResources:
    namespaceSelector:
      matchExpressions: [{key: ebbtide/inject, operator: NotIn, values: ["true"]}]
    objectSelector:
      matchLabels: {ebbtide/inject: "true"}
