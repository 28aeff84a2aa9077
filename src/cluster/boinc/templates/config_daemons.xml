        <daemon>
            <cmd>script_validator --app evoconv --init_script evoconv_validate</cmd>
        </daemon>
        <daemon>
            <cmd>script_assimilator --app evoconv --script evoconv_assimilate</cmd>
        </daemon>
