import { ActionIcon, Tooltip, type ActionIconProps } from '@mantine/core';
import type { Icon } from '@tabler/icons-react';
import type { ComponentProps, ReactNode } from 'react';

type IconButtonProps = { icon: Icon; label: string; iconSize?: number } & ActionIconProps &
  Omit<ComponentProps<'button'>, 'color'>;

/** A quiet button whose label is its tooltip and its accessible name. */
export function IconButton({ icon: ButtonIcon, label, iconSize = 16, ...rest }: IconButtonProps): ReactNode {
  return (
    <Tooltip label={label}>
      <ActionIcon variant="subtle" color="gray" aria-label={label} {...rest}>
        <ButtonIcon size={iconSize} />
      </ActionIcon>
    </Tooltip>
  );
}
