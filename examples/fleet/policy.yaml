# Adds ebbtide to each new pod that opts in. docs/fleet.md explains the rules. The chart in this
# folder installs this file; without Helm, name your image below and apply it as it is.
#
#   kubectl apply -f policy.yaml
#   kubectl label namespace shop ebbtide/inject=observe
#
# On Kubernetes 1.34 and 1.35, turn on the MutatingAdmissionPolicy gate and the v1beta1 API, and
# change v1 to v1beta1 in the apiVersion lines.
apiVersion: admissionregistration.k8s.io/v1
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

  variables:
    # Push the image to a registry that every node can pull from, and name it here.
    - name: image
      expression: "'ebbtide:0.3.0'"
    # The names of the secrets for that registry. Each namespace needs its own copy of them.
    - name: pullSecrets
      expression: "''.split(',')"

    # Every key may be a label or an annotation. If it is both, the label decides ebbtide/inject,
    # and the annotation decides any other.
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: annotations
      expression: object.metadata.?annotations.orValue({})
    - name: podAsks
      expression: >-
        variables.labels[?'ebbtide/inject'].or(variables.annotations[?'ebbtide/inject']).orValue('')
    - name: namespaceAsks
      expression: >-
        namespaceObject.metadata.?labels[?'ebbtide/inject'].or(
          namespaceObject.metadata.?annotations[?'ebbtide/inject']).orValue('')
    - name: namespaceSleep
      expression: >-
        namespaceObject.metadata.?annotations[?'ebbtide/sleep'].or(
          namespaceObject.metadata.?labels[?'ebbtide/sleep']).orValue('')
    - name: settings
      expression: >-
        (['ebbtide/sleep', 'ebbtide/preset', 'ebbtide/containers', 'ebbtide/form'] +
          object.spec.containers.map(c, 'ebbtide/sleep.' + c.name) +
          object.spec.containers.map(c, 'ebbtide/preset.' + c.name))
          .transformMapEntry(i, key, key in variables.annotations || key in variables.labels,
            {string(key): string(variables.annotations[?key].or(variables.labels[?key]).value())})
    # The policy sees every pod, because a binding cannot select by annotation. For a pod that has
    # not opted in, it evaluates nothing below this line.
    - name: optedIn
      expression: "[variables.podAsks, variables.namespaceAsks].exists(it, !(it in ['', 'false']))"
    - name: mode
      expression: "string(variables.podAsks != '' ? variables.podAsks : variables.namespaceAsks)"
    - name: protects
      expression: variables.mode != 'observe'

    - name: everyContainer
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
    - name: owners
      expression: object.metadata.?ownerReferences.orValue([]).filter(o, o.?controller.orValue(false))
    - name: ownerKind
      expression: "size(variables.owners) == 0 ? '' : string(variables.owners[0].kind)"
    # The node labels that the pod requires, as KEY=VALUE,VALUE with spaces between them.
    - name: requiredNodes
      expression: >-
        (object.spec.?nodeSelector.orValue({}).transformList(key, value, key + '=' + value) +
          object.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution
            .?nodeSelectorTerms.orValue([]).map(term, term.?matchExpressions.orValue([])
              .map(e, e.operator in ['In', 'Exists'], e.key + '=' + e.?values.orValue([]).join(','))
              .join(' '))).join(' ')
    # The same for the labels that it prefers, and the taints that it tolerates.
    - name: acceptedNodes
      expression: >-
        (object.spec.?tolerations.orValue([]).map(t, t.?key.orValue('') + '=' + t.?value.orValue('')) +
          object.spec.?affinity.?nodeAffinity.?preferredDuringSchedulingIgnoredDuringExecution
            .orValue([]).map(term, term.preference.?matchExpressions.orValue([])
              .map(e, e.operator in ['In', 'Exists'], e.key + '=' + e.?values.orValue([]).join(','))
              .join(' '))).join(' ')

    # The preStop hook of each of everyContainer, as a line of shell. No hook is like `sleep 0`.
    - name: hooks
      expression: >-
        variables.everyContainer.map(c,
          !c.?lifecycle.?preStop.hasValue() ? 'sleep 0' :
          has(c.lifecycle.preStop.sleep) ? 'sleep ' + string(c.lifecycle.preStop.sleep.seconds) :
          c.lifecycle.preStop.?exec.?command.orValue([]).join(' '))
    - name: onlySleeps
      expression: >-
        variables.hooks.map(line, line.matches(
          r'^(((/usr)?/bin/)?(ba|da|a)?sh -e?c\s+(exec )?)?((/usr)?/bin/)?sleep +' +
          r'[0-9]{1,6}(\.[0-9]+)?[sm]? *;?\s*$'))
    # The positions of the containers that ebbtide/containers names, or of all.
    - name: named
      expression: >-
        [variables.settings[?'ebbtide/containers'].orValue('').findAll('[a-z0-9-]+')].map(names,
          object.spec.containers.transformList(i, c, size(names) == 0 || c.name in names, i))[0]
    # Those of them that get ebbtide, because their hook does nothing but sleep.
    - name: chosen
      expression: variables.named.filter(i, variables.onlySleeps[i])

    - name: hasEbbtide
      expression: >-
        object.spec.?volumes.orValue([]).exists(volume, volume.name == 'ebbtide') ||
        variables.everyContainer.exists(c,
          c.name == 'install-ebbtide' ||
          c.?volumeMounts.orValue([]).exists(mount, mount.mountPath == '/.ebbtide') ||
          (c.?command.orValue([]) + c.?args.orValue([]) +
            c.?lifecycle.?preStop.?exec.?command.orValue([]))
            .join(' ').matches(r'\bebbtide\s+(run|drain)\b'))
    # Why the pod is left alone, whoever asks. With the node's network or processes, ebbtide would
    # see those of every pod. A pod with no grace period is meant to be killed at once.
    - name: obstacle
      expression: >-
        variables.mode == 'false' ? 'ebbtide/inject is false' :
        !(variables.mode in ['true', 'observe']) ? 'ebbtide/inject is not true, observe or false' :
        variables.hasEbbtide ? 'it has ebbtide already' :
        object.spec.restartPolicy != 'Always' ? 'it runs to completion' :
        object.spec.?hostNetwork.orValue(false) || object.spec.?hostPID.orValue(false) ?
          'it has hostNetwork or hostPID' :
        'kubernetes.io/config.mirror' in variables.annotations ? 'it is a static pod' :
        object.spec.?os.?name.orValue('') == 'windows' ||
          variables.requiredNodes.matches(r'(^| )kubernetes\.io/os=(\S*,)?windows\b') ?
          'it is for Windows' :
        object.spec.terminationGracePeriodSeconds < 2 ? 'its grace period is below 2s' :
        size(variables.named) == 0 ? 'ebbtide/containers names none of its containers' :
        size(variables.chosen) == 0 ? 'its preStop hooks do more than sleep' : ''
    # Why the namespace's label is not enough. An operator may compare the pod with what it wrote.
    # A hook may count on when a neighbour gets its signal, as Knative's does. A spot node may
    # allow less than the grace period.
    - name: risk
      expression: >-
        variables.podAsks != '' ? '' :
        !variables.owners.exists(o, o.apiVersion + '/' + o.kind in ['apps/v1/ReplicaSet',
          'apps/v1/StatefulSet', 'apps/v1/DaemonSet', 'v1/ReplicationController']) ?
          'no built-in workload owns it' :
        false in variables.onlySleeps ? 'a preStop hook does more than sleep' :
        (variables.requiredNodes + ' ' + variables.acceptedNodes).split(' ').exists(label,
          label.matches(r'(?i)\b(spot|preemptible)\b') && !label.endsWith('=false')) ?
          'it asks for spot nodes' : ''
    # The keys that look like ours and have no effect: a misspelt one, one for a container that the
    # pod lacks, a form other than `hook`, or a pod's key on the namespace.
    - name: ignoredKeys
      expression: >-
        (variables.labels.map(key, string(key)) + variables.annotations.map(key, string(key)))
          .filter(key, key.startsWith('ebbtide/') && !(key in ['ebbtide/inject', 'ebbtide/status']) &&
            (!(key in variables.settings) || key == 'ebbtide/form' && variables.settings[key] != 'hook')) +
        (namespaceObject.metadata.?labels.orValue({}).map(key, string(key)) +
          namespaceObject.metadata.?annotations.orValue({}).map(key, string(key)))
          .map(key, key.startsWith('ebbtide/') && !(key in ['ebbtide/inject', 'ebbtide/sleep']),
            'the namespace key ' + key)
    - name: status
      expression: >-
        variables.obstacle != '' ? 'skipped: ' + variables.obstacle :
        variables.risk != '' ?
          'skipped: ' + variables.risk + ', so it needs its own label ebbtide/inject' :
        (variables.protects ? 'protected' : 'observed') +
          (size(variables.ignoredKeys) == 0 ? '' : ', ignoring ' + variables.ignoredKeys.min())

    # Those that get the wrapper. s6 and systemd work only as PID 1, and the wrapper would pass an
    # unusual stop signal on without draining, so such containers get the hook.
    - name: wrapped
      expression: >-
        object.spec.containers.transformList(i, c,
          variables.protects && i in variables.chosen && size(c.?command.orValue([])) > 0 &&
          variables.settings[?'ebbtide/form'].orValue('') != 'hook' &&
          !c.command[0].matches('(^|/)(init|systemd|s6-svscan)$') &&
          c.?lifecycle.?stopSignal.orValue('SIGTERM') in ['SIGTERM', 'SIGINT'], i)
    - name: hooked
      expression: variables.chosen.filter(i, !(i in variables.wrapped))

    # The seconds of each sleep that is asked for. The container itself reports one that is
    # mistyped, or above a year.
    - name: askedSleeps
      expression: >-
        (['ebbtide/sleep'] + variables.chosen.map(i, 'ebbtide/sleep.' + object.spec.containers[i].name))
          .map(key, variables.settings[?key].orValue(variables.namespaceSleep).trim())
          .map(text, text.matches('^[0-9.]+$') ? text + 's' : text)
          .map(text, text.matches(r'^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h)){1,3}$'),
            int(duration(text).getSeconds()))
          .filter(seconds, seconds <= 365 * 24 * 3600)
    # The most that ebbtide may wait beyond a container's old sleep, and 2s to spare.
    - name: addedGrace
      expression: >-
        !variables.protects ? 0 : 2 + (
          [20, int(object.spec.terminationGracePeriodSeconds) * 2 / 3] +
          variables.askedSleeps.map(seconds, seconds + 10)).max()

    # What the binary is told; src/stop/plan/injection.cpp gives it meaning, and a later fact beats an
    # earlier one. Very long text or a NUL would keep the process from starting, so both are removed.
    - name: facts
      expression: >-
        object.spec.containers.transformList(i, c,
          [
            ['mode', string(variables.mode)],
            ['grace', string(object.spec.terminationGracePeriodSeconds)],
            ['added-grace', string(variables.addedGrace)],
            ['old-sleep', variables.hooks[i].find('[0-9.]+[sm]?')],
            ['containers', string(size(variables.named))],
            ['owner', variables.ownerKind in ['StatefulSet', 'DaemonSet'] ? variables.ownerKind : ''],
            ['namespace:ebbtide/sleep', string(variables.namespaceSleep)]
          ] +
          ['ebbtide/sleep', 'ebbtide/sleep.' + c.name, 'ebbtide/preset', 'ebbtide/preset.' + c.name]
            .map(key, [key, string(variables.settings[?key].orValue(''))]))
          .map(pairs, pairs.map(pair, pair[1] != '',
            '--fact=' + pair[0] + '=' + pair[1].find('(?s)^.{0,64}').replace('\x00', '?')))

    # The installer states the resources that the first chosen container states, so the pod keeps
    # its QoS class and passes its quota. It asks for little, because a pod holds the larger of its
    # init containers' and its containers' requests, and autoscalers shrink only the latter.
    - name: resources
      expression: object.spec.containers[variables.chosen[0]].?resources.orValue({})
    - name: enough
      expression: >-
        {'cpu': variables.resources.?limits.?cpu.hasValue() ? '100m' : '10m', 'memory': '64Mi'}
    - name: installer
      expression: >-
        {
          'name': dyn('install-ebbtide'),
          'image': dyn(variables.image),
          'args': dyn(['install', '/.ebbtide']),
          'volumeMounts': dyn([{'name': 'ebbtide', 'mountPath': '/.ebbtide'}]),
          'resources': dyn(
            {
              'requests': variables.resources.?requests.orValue({}),
              'limits': variables.resources.?limits.orValue({})
            }.transformMap(kind, amounts, amounts.transformMap(name, amount,
              name in ['cpu', 'memory', 'ephemeral-storage'],
              name in variables.enough &&
                quantity(string(amount)).isGreaterThan(quantity(variables.enough[name]))
                ? variables.enough[name] : string(amount)))),
          'securityContext': dyn({
            'allowPrivilegeEscalation': dyn(false),
            'capabilities': dyn({'drop': ['ALL']}),
            'readOnlyRootFilesystem': dyn(true),
            'runAsNonRoot': dyn(object.spec.?securityContext.?runAsUser.orValue(1) != 0)
          })
        }
    # The restricted level wants a seccomp profile on the pod or on every container, but OpenShift's
    # anyuid refuses a container that has one. So the installer does as the containers do.
    - name: needsSeccomp
      expression: >-
        !object.spec.?securityContext.?seccompProfile.hasValue() &&
        object.spec.containers.all(c, c.?securityContext.?seccompProfile.hasValue())
    # The cluster autoscaler does not remove a node whose pods have an emptyDir on disk.
    - name: volume
      expression: >-
        {'name': dyn('ebbtide'), 'emptyDir': dyn({'medium': 'Memory', 'sizeLimit': '16Mi'})}
    - name: mount
      expression: "{'name': dyn('ebbtide'), 'mountPath': dyn('/.ebbtide'), 'readOnly': dyn(true)}"
    # The containers that get a mark file for the recipes. With hostIPC, /dev/shm is the node's.
    - name: marked
      expression: >-
        variables.chosen.filter(i, variables.protects && !object.spec.?hostIPC.orValue(false) &&
          !object.spec.containers[i].?env.orValue([]).exists(each,
            each.name == 'EBBTIDE_DEFAULT_MARK_FILE'))

    - name: addedSecrets
      expression: >-
        variables.pullSecrets.filter(name, name != '' &&
          !object.spec.?imagePullSecrets.orValue([]).exists(each, each.?name.orValue('') == name))

    # The lists that the patch appends to, and that the pod lacks.
    - name: missingLists
      expression: >-
        (has(object.spec.volumes) ? [] : ['/spec/volumes']) +
        (has(object.spec.initContainers) ? [] : ['/spec/initContainers']) +
        (has(object.spec.imagePullSecrets) ? [] : ['/spec/imagePullSecrets']) +
        variables.chosen.map(i, !has(object.spec.containers[i].volumeMounts),
          '/spec/containers/%d/volumeMounts'.format([i])) +
        variables.marked.map(i, !has(object.spec.containers[i].env),
          '/spec/containers/%d/env'.format([i]))

  mutations:
    # The values are made of plain maps, lists and strings. With typed objects, such as
    # Object.spec.volumes{...}, the API server refuses the pod in spite of failurePolicy. The pod's
    # own lists may be typed too, so the patch appends to them, and copies a command word by word.
    # The kubelet expands $(NAME) in a command, but not in a hook, and reads $$ as $.
    # A pod that was injected before, such as by the component, keeps its status.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          !variables.optedIn || variables.hasEbbtide && 'ebbtide/status' in variables.annotations ? [] :
          (has(object.metadata.annotations) ? [] :
            [JSONPatch{op: 'add', path: '/metadata/annotations', value: {}}]) +
          [JSONPatch{op: 'add', path: '/metadata/annotations/ebbtide~1status', value: variables.status}] +
          (variables.status.startsWith('skipped') ? [] :
          variables.missingLists.map(path, JSONPatch{op: 'add', path: path, value: []}) +
          [
            JSONPatch{op: 'add', path: '/spec/volumes/-', value: variables.volume},
            JSONPatch{op: 'add', path: '/spec/initContainers/0', value: variables.installer},
            JSONPatch{op: 'replace', path: '/spec/terminationGracePeriodSeconds',
              value: object.spec.terminationGracePeriodSeconds + variables.addedGrace}
          ] +
          variables.addedSecrets.map(name,
            JSONPatch{op: 'add', path: '/spec/imagePullSecrets/-', value: {'name': name}}) +
          (!variables.needsSeccomp ? [] : [
            JSONPatch{op: 'add', path: '/spec/initContainers/0/securityContext/seccompProfile',
              value: {'type': 'RuntimeDefault'}}]) +
          variables.chosen.map(i,
            JSONPatch{op: 'add', path: '/spec/containers/%d/volumeMounts/-'.format([i]),
              value: variables.mount}) +
          variables.marked.map(i,
            JSONPatch{op: 'add', path: '/spec/containers/%d/env/-'.format([i]),
              value: {'name': 'EBBTIDE_DEFAULT_MARK_FILE',
                'value': '/dev/shm/ebbtide-draining-' + string(object.spec.containers[i].name)}}) +
          variables.chosen.map(i,
            object.spec.containers[i].?livenessProbe.?terminationGracePeriodSeconds.hasValue(),
            JSONPatch{op: 'replace',
              path: '/spec/containers/%d/livenessProbe/terminationGracePeriodSeconds'.format([i]),
              value: object.spec.containers[i].livenessProbe.terminationGracePeriodSeconds +
                variables.addedGrace}) +
          variables.chosen.map(i,
            object.spec.containers[i].?startupProbe.?terminationGracePeriodSeconds.hasValue(),
            JSONPatch{op: 'replace',
              path: '/spec/containers/%d/startupProbe/terminationGracePeriodSeconds'.format([i]),
              value: object.spec.containers[i].startupProbe.terminationGracePeriodSeconds +
                variables.addedGrace}) +
          variables.wrapped.map(i,
            JSONPatch{op: 'add', path: '/spec/containers/%d/command'.format([i]),
              value: ['/.ebbtide/ebbtide', 'run'] +
                variables.facts[i].map(word, word.replace('$', '$$')) + ['--'] +
                object.spec.containers[i].command.map(word, string(word))}) +
          variables.wrapped.map(i, object.spec.containers[i].?lifecycle.?preStop.hasValue(),
            JSONPatch{op: 'remove', path: '/spec/containers/%d/lifecycle/preStop'.format([i])}) +
          variables.hooked.map(i, !has(object.spec.containers[i].lifecycle),
            JSONPatch{op: 'add', path: '/spec/containers/%d/lifecycle'.format([i]), value: {}}) +
          variables.hooked.map(i,
            JSONPatch{op: 'add', path: '/spec/containers/%d/lifecycle/preStop'.format([i]),
              value: {'exec': {'command': ['/.ebbtide/ebbtide', 'drain'] + variables.facts[i]}}}))
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: ebbtide-pods}
spec: {policyName: ebbtide}
---
# Raises the installer's resources to the minimum of each LimitRange in the pod's namespace. It is a
# policy of its own because a policy with parameters does not run where there are none.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: ebbtide-limit-ranges}
spec:
  failurePolicy: Ignore
  # It may run before the policy above. It has no match condition, because a policy that did not
  # match the first time is not invoked again.
  reinvocationPolicy: IfNeeded
  paramKind: {apiVersion: v1, kind: LimitRange}
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  variables:
    - name: position
      expression: object.spec.?initContainers.orValue([]).map(c, c.name).indexOf('install-ebbtide')
    - name: resources
      expression: object.spec.initContainers[variables.position].resources
    - name: minimum
      expression: >-
        params.spec.limits.filter(each, each.type == 'Container')[?0].?min.orValue({})
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          [['requests', 'cpu'], ['requests', 'memory'], ['limits', 'cpu'], ['limits', 'memory']].map(
            at,
            variables.position >= 0 &&
            at[1] in variables.minimum && variables.resources[?at[0]][?at[1]].optMap(amount,
              quantity(string(amount)).isLessThan(quantity(string(variables.minimum[at[1]])))
            ).orValue(false),
            JSONPatch{op: 'replace',
              path: '/spec/initContainers/%d/resources/%s/%s'.format([variables.position, at[0], at[1]]),
              value: string(variables.minimum[at[1]])})
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: ebbtide-limit-ranges}
spec:
  policyName: ebbtide-limit-ranges
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
