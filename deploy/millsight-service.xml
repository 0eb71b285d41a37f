<service>
  <id>Millsight</id>
  <name>Millsight</name>
  <description>Strip gauge and slab inspector</description>
  <executable>%BASE%\env\Scripts\millsight.exe</executable>
  <arguments>serve "%BASE%\plant.toml"</arguments>
  <onfailure action="restart" delay="2 sec"/>
  <!-- The service stops its cameras' processes itself. -->
  <stopparentprocessfirst>true</stopparentprocessfirst>
  <stoptimeout>30 sec</stoptimeout>
  <log mode="roll-by-size"/>
</service>
