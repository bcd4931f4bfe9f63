"""Our own natively trained members, which predict with no JVM."""
