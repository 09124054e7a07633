"""What the tests share: the real command, and raw peers on real pipes and sockets."""
