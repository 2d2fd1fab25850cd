"""Tests on a real Kubernetes, and what they need to drive one."""
