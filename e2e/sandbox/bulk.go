package sandbox

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	virtv1 "kubevirt.io/api/core/v1"
)

// What follows gives objects the bulk that real ones have, and that a reader must wade through.

var digest = "@sha256:" + strings.Repeat("5e", 32)

func image(name string) string { return "images.example/platform/" + name + digest }

func bulkUpNode(node *corev1.Node) {
	for i := range 60 {
		node.Labels[fmt.Sprintf("cpu-feature.node.kubevirt.io/feature-%d", i)] = "true"
	}
	for i := range 30 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{image(fmt.Sprint("image-", i))}, SizeBytes: 400 * MiB})
	}
}

func bulkUpPod(pod *corev1.Pod) {
	container := &pod.Spec.Containers[0]
	container.Image = image(container.Name)
	container.Command = []string{"/usr/bin/" + container.Name, "--name", pod.Name, "--namespace", pod.Namespace, "--grace-period-seconds", "45"}
	container.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080)}}}
	container.SecurityContext = &corev1.SecurityContext{RunAsNonRoot: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
	for i := range 10 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprint("SERVICE_SETTING_", i), Value: fmt.Sprintf("%s.%s.example:%d", pod.Name, pod.Namespace, 8000+i)})
	}
	for _, name := range []string{"config", "certificates", "credentials"} {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/var/run/" + name, ReadOnly: true})
	}
	pod.Annotations["k8s.v1.cni.cncf.io/network-status"] = `[{"name":"ovn-kubernetes","interface":"eth0","ips":["127.2.0.1"],"mac":"0a:58:7f:02:00:01","default":true,"dns":{}}]`
	pod.Status = started(pod).Status
	pod.Status.QOSClass, pod.Status.PodIP, pod.Status.PodIPs = corev1.PodQOSBurstable, "127.2.0.1", []corev1.PodIP{{IP: "127.2.0.1"}}
	status := &pod.Status.ContainerStatuses[0]
	status.ImageID, status.ContainerID = container.Image, "cri-o://"+strings.Repeat("c0", 32)
}

func bulkUpVMI(vmi *virtv1.VirtualMachineInstance) {
	domain, status := &vmi.Spec.Domain, &vmi.Status
	domain.Firmware = &virtv1.Firmware{UUID: vmi.UID}
	for _, name := range []string{"root", "cloudinit"} {
		domain.Devices.Disks = append(domain.Devices.Disks, virtv1.Disk{Name: name, DiskDevice: virtv1.DiskDevice{Disk: &virtv1.DiskTarget{Bus: virtv1.DiskBusVirtio}}})
		status.VolumeStatus = append(status.VolumeStatus, virtv1.VolumeStatus{Name: name, Target: "vda", Size: GiB})
	}
	vmi.Spec.Volumes = []virtv1.Volume{
		{Name: "root", VolumeSource: virtv1.VolumeSource{ContainerDisk: &virtv1.ContainerDiskSource{Image: image("guest")}}},
		{Name: "cloudinit", VolumeSource: virtv1.VolumeSource{CloudInitNoCloud: &virtv1.CloudInitNoCloudSource{UserData: "#cloud-config\nhostname: " + vmi.Name}}},
	}
	status.Interfaces = []virtv1.VirtualMachineInstanceNetworkInterface{{Name: "default", IP: "127.2.0.1", IPs: []string{"127.2.0.1"}, MAC: "0a:58:7f:02:00:01", InterfaceName: "enp1s0", InfoSource: "domain, guest-agent"}}
	status.GuestOSInfo = virtv1.VirtualMachineInstanceGuestOSInfo{ID: "linux", Name: "Linux", KernelRelease: "6.12.0", KernelVersion: "#1 SMP PREEMPT_DYNAMIC", Machine: "x86_64"}
	status.LauncherContainerImageVersion = image("virt-launcher")
	for _, phase := range []virtv1.VirtualMachineInstancePhase{virtv1.Pending, virtv1.Scheduling, virtv1.Scheduled} {
		status.PhaseTransitionTimestamps = append(status.PhaseTransitionTimestamps, virtv1.VirtualMachineInstancePhaseTransitionTimestamp{Phase: phase, PhaseTransitionTimestamp: metav1.NewTime(vmi.CreationTimestamp.Time)})
	}
}
