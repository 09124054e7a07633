<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>mcp-spar</groupId>
  <artifactId>adapter</artifactId>
  <version>1.0.0</version>
  <dependencies>
    <dependency>
      <groupId>io.modelcontextprotocol.sdk</groupId>
      <artifactId>mcp</artifactId>
      <version>${sdk.version}</version>
    </dependency>
  </dependencies>
</project>
