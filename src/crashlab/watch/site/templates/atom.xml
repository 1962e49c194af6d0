<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ (base ~ "atom.xml") | urn }}</id>
  <title>Crash reports</title>
  <updated>{{ entries[0].updated if entries else "1970-01-01T00:00:00Z" }}</updated>
  <author><name>crashlab</name></author>
  <link rel="self" href="{{ base }}atom.xml"/>
  <link rel="alternate" type="text/html" href="{{ base }}index.html"/>
  {% for entry in entries %}
  <entry>
    <id>{{ (entry.url or entry.name) | urn }}</id>
    <title>{{ entry.name }}: {{ entry.title }}</title>
    <updated>{{ entry.updated }}</updated>
    <link rel="alternate" type="text/html" href="{{ base }}{{ entry.stem }}.html"/>
    <summary>
      {% for crash in entry.crashes %}
      {{ crash.headline }}
      {{ "Cause (%s): %s" % (crash.certainty, crash.cause) if crash.is_explained else "Cause not known yet" }}
      {% endfor %}
    </summary>
  </entry>
  {% endfor %}
</feed>
