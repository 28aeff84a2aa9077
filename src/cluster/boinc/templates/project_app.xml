    <app>
        <name>evoconv</name>
        <user_friendly_name>Evolving convolutional networks</user_friendly_name>
    </app>
